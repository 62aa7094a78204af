import { Argument, Command } from "commander";
import { Failure } from "./failure.ts";
import { WORKERS } from "./local/settings.ts";
import { start } from "./start.ts";

const program = new Command("doorbell");
program
  .command("start")
  .description("run both Workers on 127.0.0.1")
  .addArgument(new Argument("[worker]", "run this one alone").choices(WORKERS))
  .action(start);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
