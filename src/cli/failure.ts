export const EXIT = { failed: 1, usage: 2, unreachable: 3 } as const;

/** Something that the user can mend. It is shown as one message, with no stack. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.failed) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const misuse = (message: string) => new Failure(message, EXIT.usage);
