import { Failure } from "../failure.ts";
import { show } from "../output.ts";

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  remedy?: string;
  /** What may be meant, and would keep a gate from working. */
  warnings?: string[];
}

/** What a check that passes has found. */
export type Passed = string | Pick<Finding, "detail" | "warnings">;

/** A check's failure, where the check knows more of the cure than the error does. */
export class CheckFailure extends Failure {
  readonly remedy: string;

  constructor(detail: string, remedy: string) {
    super(detail);
    this.remedy = remedy;
  }
}

export const FIREWALL =
  "The refusal came from something in front of the Worker. Let the caller through any firewall rule, Bot Fight Mode or Access.";

export function printFinding({ name, ok, detail, remedy, warnings = [] }: Finding) {
  const mark = !ok ? "FAIL" : warnings.length > 0 ? "warn" : "ok  ";
  const notes = remedy ? [`To mend: ${remedy}`] : warnings;
  show({}, {}, `${mark}  ${name}: ${detail}`, ...notes.map((note) => `      ${note}`));
}
