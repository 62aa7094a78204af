import { Argument, Command, CommanderError, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import manifest from "#manifest" with { type: "json" };
import { EnforcementMode } from "../sdk/contract/entitlement.ts";
import { SCHEMES } from "../sdk/signature/index.ts";
import { DECIMAL_MARKS } from "../tables/amounts.ts";
import { DATE_ORDERS } from "../tables/dates.ts";
import { backfill } from "./backfill/backfill.ts";
import { backup, nightly } from "./backup/backup.ts";
import { restore, resume } from "./backup/restore.ts";
import { findConnection } from "./connection.ts";
import { demo } from "./demo/demo.ts";
import { doctor } from "./doctor/doctor.ts";
import { enforcement } from "./enforcement.ts";
import { asFailure, EXIT } from "./failure.ts";
import { listen } from "./listen.ts";
import { WORKERS } from "./local/settings.ts";
import { note } from "./output.ts";
import { replay } from "./replay.ts";
import { explain, wouldBlock } from "./reports.ts";
import { SOURCES, send, sign, verify } from "./signing.ts";
import { start } from "./start.ts";
import { statement } from "./statement.ts";

function wholeNumber(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number, of at most 9 digits.");
}

function time(text: string): number {
  const ms = /^\d{1,11}$/.test(text)
    ? Number(text) * 1000
    : z.iso.date().safeParse(text.slice(0, 10)).success && Date.parse(text);
  if (ms || ms === 0) return ms;
  throw new InvalidArgumentError("It must be Unix seconds, or a time such as 2027-01-31T09:00:00Z.");
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

const program = new Command("doorbell")
  .description(manifest.description)
  .version(manifest.version)
  .option("--json", "print the result as JSON")
  .option("--config <file>", "the URLs and keys of a deployment (default: $STATE_DIR/local.json)")
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("afterAll", "\nExit codes: 0 done, 1 failed or refused, 2 wrong usage or setting, 3 nothing answered.")
  .exitOverride()
  .hook("preAction", (_, command) => {
    for (const [name, value] of Object.entries(program.opts())) command.setOptionValue(name, value);
  });

const command = (usage: string, description: string) => program.command(usage).description(description);

const withSecret = (usage: string, description: string) =>
  command(usage, description)
    .addOption(new Option("--scheme <scheme>", "how to sign (default: tm)").choices(SCHEMES))
    .addOption(new Option("--secret <secret>", "the signing secret (default: the local one)").env("DOORBELL_SECRET"))
    .option("--endpoint-id <id>", "the endpoint's id, which standard-ed25519 signs");

const onBody = (name: string, description: string) =>
  withSecret(name, description)
    .argument("[file]", "the body (default: standard input)")
    .addOption(new Option("--source <source>", "use this source's scheme and secret").choices(Object.keys(SOURCES)))
    .option("--at <time>", "take this as the time now: Unix seconds or RFC 3339", time);

command("start", "run both Workers on 127.0.0.1")
  .addArgument(new Argument("[worker]", "run this one alone").choices(WORKERS))
  .action(start);

command("demo", "show a landlord lapse, pay and write again, on a copy of its own").action(demo);

command("doctor", "check billing and an app, and send the app a real event")
  .option("--endpoint <id>", "where to send it (default: the estate, or the app's only endpoint)")
  .option("--wait <seconds>", "how long to wait for the queue, and for the event", wholeNumber, 20)
  .action((options) => doctor(findConnection(options), options));

onBody("sign", "print the headers that sign a body")
  .option("--id <id>", "the message's id (default: random)")
  .action(sign);

onBody("verify", "check a signature, and say why it fails")
  .requiredOption(
    "-H, --header <header>",
    'a header as it arrived, such as "X-TM-Signature: t=…,v1=…"; repeat for more',
    collect,
  )
  .action(verify);

onBody("send", "sign a body and post it")
  .option("--to <url>", "where to post (default: the estate's receiver for the source)")
  .option("--id <id>", "the message's id (default: random)")
  .option("-H, --header <header>", "another header to send; repeat for more", collect)
  .action(send);

withSecret("listen", "follow the event feed, and post each event, signed, to a URL of yours")
  .requiredOption("--forward-to <url>", "where to post")
  .option("--types <types>", "only these, such as invoice.*,slip.approved")
  .option("--after <event-id>", "start after this event (default: only new events)")
  .addOption(new Option("--all", "start at the first event").conflicts("after"))
  .action(listen);

command("replay [event-id]", "send an event again, or all that an endpoint missed")
  .option("--endpoint <id>", "where to send (default: the app's only endpoint)")
  .option("--since <time>", "in place of an event: all that were missed since this time", time)
  .addOption(
    new Option("--inbox <source>", "have the estate process its stored copy again").conflicts(["since", "endpoint"]),
  )
  .action(replay);

command("explain <external-ref>", "say why a customer is or is not blocked").action(explain);

command("enforcement", "show whether an app's gate refuses anyone, or switch that")
  .addArgument(new Argument("[mode]", "switch to this").choices(EnforcementMode.options))
  .option("--app <app>", "its id or name (default: the app key's)")
  .action(enforcement);

command("would-block", "list who would be blocked now and soon, with enforcement on")
  .option("--days <days>", "how far ahead to look", wholeNumber, 14)
  .action(wouldBlock);

const dateOrderOption = () => new Option("--date-order <order>", "how to read 01/02/2027").choices(DATE_ORDERS);
const decimalMarkOption = () => new Option("--decimal-mark <mark>", "how to read 1.250").choices(DECIMAL_MARKS);

command("backfill [csv]", "bring over the customers that you had before billing; safe to run again")
  .option("--from-estate", "take the landlords from the estate, in place of a file")
  .option("--plan <code>", "the plan, where a row names none")
  .option("--paid-through <date>", 'the last day paid for, or "trial", where a row names none')
  .option("--column <field=heading>", "the column that holds a field; may be repeated", collect)
  .option("--ignore <heading>", "a column to leave unread; may be repeated", collect)
  .option("--map-plan <text=code>", "the plan that a cell such as price_1Nq2 stands for; may be repeated", collect)
  .option("--customers <csv>", "Stripe's export of customers, beside its export of subscriptions")
  .addOption(dateOrderOption())
  .addOption(decimalMarkOption())
  .option("--encoding <name>", "the file's encoding", "utf-8")
  .option("--correct", "make customers who are in billing already as their rows say")
  .option("--dry-run", "show how the file is read, check every row, and change nothing")
  .action(backfill);

command("statement <file>", "import a bank statement, and match its credits; safe to run again")
  .option("--app <id>", "a sandbox app (default: every live app)")
  .option("--currency <code>", "where the file names none")
  .option("--encoding <name>", "where the file is not UTF-8")
  .addOption(dateOrderOption())
  .addOption(decimalMarkOption())
  .option("--columns <json>", 'for a CSV, such as {"date":0,"amount":"Paid in","text":2}')
  .option("--money-in <words>", "a CSV's own words for money in, with commas between")
  .option("--money-out <words>", "and those for money out")
  .option("--dry-run", "show how the file is read and what would match, and change nothing")
  .action(statement);

const onlyOption = () => new Option("--only <worker>", "that Worker's data alone").choices(WORKERS);

command("backup <file>", "write every database and slip to a file: of STATE_DIR, or with --config of a deployment")
  .addOption(onlyOption())
  .addOption(new Option("--nightly <copy>", "download this nightly copy of the books instead").conflicts("only"))
  .option("--force", "replace the file if it exists")
  .action(backup);

command("restore <file>", "load a backup: into an empty STATE_DIR, or with --config over a deployment")
  .addOption(onlyOption())
  .option("--dry-run", "check the file and say what it holds, and change nothing")
  .option("--replace", "delete what the deployment holds now")
  .option("--exact", "bring back what was erased, revoked or changed since the backup, too")
  .option("--skip-invoices <count>", "how many were issued after the backup, if you know", wholeNumber)
  .option("--skip-credit-notes <count>", "the same for credit notes", wholeNumber)
  .action(restore);

command("nightly", "list the nightly copies of the books")
  .option("--now", "have cron make one at its next run")
  .action(nightly);

command("resume", "charge saved cards and send emails again, after a restore").action(resume);

// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => process.exit(EXIT.failed));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode && EXIT.usage);
  const { message, exitCode } = asFailure(error);
  if (program.opts().json) console.log(JSON.stringify({ error: message }));
  note(message);
  process.exitCode = exitCode;
}
