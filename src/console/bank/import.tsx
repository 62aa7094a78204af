import * as z from "zod";
import { type CsvPreview, StatementOptions } from "../../billing/bank/formats/types.ts";
import { continueImport, type ImportOptions, importUpload, readUpload } from "../../billing/bank/import/import.ts";
import { MAX_STATEMENT_FORM_BYTES, NewStatement } from "../../billing/bank/routes.ts";
import { listApps } from "../../identity/apps.ts";
import { Problem, validate } from "../../platform/http/problem.ts";
import { newUlid } from "../../platform/ids.ts";
import { DAY } from "../../platform/time.ts";
import type { StatementProgress } from "../../sdk/contract/books/statements.ts";
import { Card, Notice } from "../../ui/components.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import type { Typed } from "../../ui/forms/fields.tsx";
import { action, ONCE, PREVIEW } from "../../ui/forms/form.tsx";
import { adminPage, at } from "../auth.ts";
import type { ConsoleCall } from "../deps.ts";
import { CHOICES } from "../parts.tsx";
import { inScope, toQueue } from "./parts.tsx";
import { chosenColumns, FirstRows, readingFields } from "./reading.tsx";
import { Report } from "./report.tsx";

/** A file waits here between its preview and its import. Each upload clears away those older than a day. */
const UPLOADS = "statement-uploads/";

async function keepUpload({ slipFiles, now }: ConsoleCall, file: File): Promise<string> {
  const { objects } = await slipFiles.list({ prefix: UPLOADS });
  const old = objects.filter(({ key }) => key < UPLOADS + newUlid(now() - DAY));
  if (old.length > 0) await slipFiles.delete(old.map(({ key }) => key));
  const id = newUlid(now());
  await slipFiles.put(UPLOADS + id, file);
  return id;
}

const orProblem = <Value,>(work: Promise<Value>) =>
  work.catch((error): Problem => {
    if (error instanceof Problem && error.status < 500) return error;
    throw error;
  });

/** Reads the file as the form says. Columns can be pointed at only once a first reading has shown which there are. */
async function readAsTyped(call: ConsoleCall, bytes: Uint8Array, app_id: string | undefined, typed: Typed) {
  const read = (more: ImportOptions) =>
    orProblem((async () => readUpload(call, bytes, { ...validate(StatementOptions, told()), app_id, ...more }))());
  const told = () =>
    Object.fromEntries(Object.keys(StatementOptions.shape).flatMap((it) => (typed[it] ? [[it, typed[it]]] : [])));
  const first = await read({});
  const csv = (first instanceof Problem ? (first.members.csv as CsvPreview | undefined) : first.file.csv) ?? null;
  const columns = chosenColumns(typed, csv?.columns);
  return { csv, upload: columns ? await read({ columns }) : first };
}

/** A long import goes on to a page that carries it on. */
const afterMatching = (id: string, { matched, pending }: StatementProgress, appId?: string) => ({
  message: `${plural(matched, "transfer")} matched${pending > 0 ? `, and ${formatNumber(pending)} still to look at` : ""}.`,
  to: pending > 0 ? inScope(at("bank", "statements", id), appId) : toQueue(appId).href,
});

export const importPages = [
  adminPage(
    "/bank/import",
    async (call, { query }) => {
      const sandboxes = (await listApps(call, CHOICES)).data.filter(({ sandbox }) => sandbox);
      return {
        title: "Import a statement",
        lead: "You will see how it is read before anything is credited. Files may overlap: each line counts once.",
        back: toQueue(query.app_id),
        form: action({
          fields: {
            file: {
              label: "The bank's file",
              type: "file",
              hint: "CSV, camt.053, camt.054, MT940 or OFX, up to 20 MiB.",
            },
            app_id: {
              label: "For",
              optional: true,
              value: query.app_id,
              options: [
                ["", "Real money: every live app"],
                ...sandboxes.map(({ id, name }): [string, string] => [id, `Sandbox: ${name}`]),
              ],
            },
          },
          schema: NewStatement.pick({ file: true, app_id: true }),
          submit: "Read it",
          run: async ({ file, app_id }) => ({
            to: inScope(at("bank", "import", await keepUpload(call, file as File)), app_id),
          }),
          done: (outcome) => outcome,
        }),
      };
    },
    { maxBytes: MAX_STATEMENT_FORM_BYTES },
  ),

  adminPage("/bank/import/:upload", async (call, { params, query: { app_id }, typed = {} }) => {
    const back = { href: inScope(at("bank", "import"), app_id), label: "Choose another file" };
    const stored = await call.slipFiles.get(UPLOADS + params.upload.slice(0, 26));
    if (!stored)
      return {
        title: "This file is no longer here",
        lead: "It was imported, or left for over a day.",
        back: toQueue(app_id),
        body: [],
      };
    const { csv, upload } = await readAsTyped(call, await stored.bytes(), app_id, typed);
    const readable = () => (upload instanceof Problem ? Promise.reject(upload) : Promise.resolve(upload));
    return {
      title: "Check the statement",
      back,
      form: action({
        fields: readingFields(csv),
        schema: z.object({}),
        preview: "Read it again",
        submit: "Import",
        async effect() {
          const report = await importUpload(call, await readable(), true);
          return { facts: report, view: <Report report={report} /> };
        },
        async run() {
          const report = await importUpload(call, await readable(), false);
          call.defer(call.slipFiles.delete(stored.key));
          return afterMatching(String(report.id), report, app_id);
        },
        done: (outcome) => outcome,
      }),
      body: (form) => [
        upload instanceof Problem && (!typed[ONCE] || typed[PREVIEW]) && (
          <Notice
            tone="warn"
            title={upload.members.needs ? "Say below how to read this file" : "This file cannot be read"}
          >
            <bdi>{upload.message}</bdi>
          </Notice>
        ),
        csv && (
          <Card title="The file's first rows">
            <FirstRows csv={csv} />
          </Card>
        ),
        <Card title={csv ? "How to read it, which is remembered for this bank's next file" : "How to read it"}>
          {form}
        </Card>,
      ],
    };
  }),

  adminPage("/bank/statements/:id", (call, { params: { id }, query: { app_id } }) => ({
    title: "Matching goes on",
    lead: "Every line is stored. The rest are matched in the background, a few thousand a minute, or faster from here.",
    back: toQueue(app_id),
    form: action({
      submit: "Match more now",
      run: () => continueImport(call, id),
      done: (progress) => afterMatching(id, progress, app_id),
    }),
  })),
];
