import { createClient } from "../../sdk/client/index.ts";
import { reach } from "../api.ts";
import { type Addresses, connect, givenAddresses } from "../connection.ts";
import { examine } from "../doctor/doctor.ts";
import { printFinding } from "../doctor/findings.ts";
import { Failure, misuse } from "../failure.ts";
import { readState, writeState } from "../files.ts";
import { note } from "../output.ts";
import { poll } from "../wait.ts";
import { ensureEndpoint, issueEstateKey, newKey, receiverUrl, turnOnBatches } from "../wiring.ts";
import type { Deployable, Secrets } from "./worker.ts";
import { requireLogin } from "./wrangler.ts";

/** A new address, or a new secret, takes a little while to reach every data centre. */
const SPREAD_MS = 120_000;
const DOCTOR_WAIT_MS = 20_000;

/** The keys file. `queues` are those that a deploy made. */
type Saved = Partial<Addresses & { encryption_key: string; location: string; queues: string[] }>;

export interface Deployment {
  billing: Deployable;
  /** Without it, billing is deployed alone. */
  estate?: Deployable;
  keysFile: string;
  location?: string;
}

const workersOf = ({ billing, estate }: Deployment) => (estate ? [billing, estate] : [billing]);

/** Nothing moves once it is made, so the flag, the wrangler files and the last deploy must agree. */
export function locationOf(deployment: Deployment): string | undefined {
  const { keysFile, location } = deployment;
  const sources = [
    ["--location", location],
    ...workersOf(deployment).map((worker) => [`LOCATION_HINT in ${worker.file}`, worker.location]),
    [`the last deploy's location in ${keysFile}`, readState<Saved>(keysFile)?.location],
  ].filter(([, value]) => value);
  if (new Set(sources.map(([, value]) => value)).size <= 1) return sources[0]?.[1];
  const differing = sources.map(([source, value]) => `${source} is ${value}`).join(", but ");
  throw misuse(
    `${differing}. Databases and objects never move, so a deployment has one location. If none was made yet, take it out of that file.`,
  );
}

export function planOf(deployment: Deployment): string[] {
  const { billing, estate, keysFile, location } = deployment;
  const keys = estate ? "ADMIN_KEY, ENCRYPTION_KEY and OPS_KEY" : "ADMIN_KEY and ENCRYPTION_KEY";
  const resources = workersOf(deployment).map((worker) => worker.resources.summary);
  const estateSteps = (name: string) => [
    "Create the estate's app in billing. It is not a sandbox, and there is no sample data.",
    `Migrate and deploy ${name}, with BILLING_URL and BILLING_API_KEY. It starts in observe.`,
    "Create the estate's endpoint in billing, and give the estate WEBHOOK_SECRET_BILLING.",
  ];
  return [
    "Check that wrangler is logged in, and that no queue of the same name is someone else's.",
    `Create what is missing, ${location ? `in ${location}` : "near you (--location chooses)"}: ${resources.join(", ")}.`,
    `Generate ${keys} where they are not set, and save them in ${keysFile}.`,
    `Migrate and deploy ${billing.name}, and give it its own address as BILLING_URL.`,
    ...(estate ? estateSteps(estate.name) : []),
    "Run doctor.",
  ];
}

async function waitUntilServing(url: string) {
  note(`Waiting for ${url}`);
  let status: number | undefined;
  async function isSettled() {
    status = (await reach(`${url}/openapi.json`).catch(() => undefined))?.status;
    return status === 200 || status === 403;
  }
  await poll(isSettled, SPREAD_MS, 2000);
  if (status === 200) return;
  const why =
    status === 403
      ? `${url} answers 403 to a request that needs no key: a firewall rule, Bot Fight Mode or Access is in the way.`
      : `The Worker does not serve yet. ${url}/health says why.`;
  throw new Failure(`${why} Mend that, and deploy again.`);
}

/** What the steps of one deploy share. A key is saved before it is used. */
async function begin(deployment: Deployment) {
  const { keysFile, location } = deployment;
  const file = readState<Saved>(keysFile) ?? {};
  // The environment's keys serve this run, and never take the place of the file's. Its app key may be any app's.
  const { admin_key = file.admin_key, ops_key = file.ops_key } = givenAddresses();
  const saved: Saved = { ...file, admin_key, ops_key };
  function save(more: Saved) {
    Object.assign(saved, more);
    writeState(keysFile, Object.assign(file, more));
  }
  function generated(field: "admin_key" | "encryption_key" | "ops_key"): string {
    const key = file[field] ?? newKey();
    save({ [field]: key });
    return key;
  }

  const settings = new Map<Deployable, string[]>();
  for (const worker of workersOf(deployment)) settings.set(worker, await worker.settings());

  /** Makes only the secrets that the Worker lacks. */
  async function missing(worker: Deployable, makers: Record<string, () => string | Promise<string>>) {
    const secrets: Secrets = {};
    for (const [name, make] of Object.entries(makers)) {
      if (!settings.get(worker)?.includes(name)) secrets[name] = await make();
    }
    return secrets;
  }

  /** The location and BILLING_URL go as secrets, because a plain `wrangler deploy` drops unlisted vars. */
  async function release(worker: Deployable, makers: Parameters<typeof missing>[1]) {
    const secrets = await missing(worker, { ...makers, ...(location && { LOCATION_HINT: () => location }) });
    await worker.resources.migrate();
    return worker.deploy(secrets);
  }

  /** For secrets that can be made only after the upload. Gives whether any was lacking. */
  async function addMissing(worker: Deployable, makers: Parameters<typeof missing>[1]) {
    const secrets = await missing(worker, makers);
    const isLacking = Object.keys(secrets).length > 0;
    if (isLacking) await worker.addSecrets(secrets);
    return isLacking;
  }
  const hasLocation = settings.get(deployment.billing)?.includes("LOCATION_HINT");
  return { keysFile, hasLocation, saved, save, generated, addMissing, release };
}
type Run = Awaited<ReturnType<typeof begin>>;

async function provision({ saved, save, hasLocation }: Run, deployment: Deployment) {
  const workers = workersOf(deployment);
  const names = workers.map(({ name }) => name);
  const missing = new Map<string, Deployable>();
  for (const worker of workers) {
    for (const queue of await worker.resources.missingQueues(names, saved.queues ?? [])) missing.set(queue, worker);
  }
  save({ queues: [...new Set([...(saved.queues ?? []), ...missing.keys()])] });
  for (const [queue, { resources }] of missing) await resources.createQueue(queue);
  if (!hasLocation) save({ location: deployment.location });
  else if (deployment.location && !saved.location && !deployment.billing.location) {
    note("Billing has a LOCATION_HINT already, which cannot be read and stays. --location holds only for new stores.");
  }
  for (const { resources } of workers) await resources.createStores(deployment.location);
}

/** A key of the estate's app that billing takes. One from a database that is gone since is replaced. */
async function estateKey({ saved, save, keysFile }: Run): Promise<string> {
  const { admin, app } = connect(saved, keysFile);
  const isRefused = (error: { code?: string }) => (error.code === "invalid_key" ? true : Promise.reject(error));
  if (
    !saved.app_key ||
    (await app()
      .app()
      .then(() => false, isRefused))
  ) {
    save({ app_key: await issueEstateKey(admin(), { sandbox: false }) });
  }
  return saved.app_key ?? "";
}

/** Gives whether a secret was set after the upload, and so has yet to spread. */
async function releaseEstate(run: Run, estate: Deployable, billing_url: string): Promise<boolean> {
  const estate_url = await run.release(estate, {
    OPS_KEY: () => run.generated("ops_key"),
    BILLING_URL: () => billing_url,
    BILLING_API_KEY: () => estateKey(run),
  });
  run.save({ estate_url });
  const isNew = await run.addMissing(estate, {
    async WEBHOOK_SECRET_BILLING() {
      const app = createClient({ url: billing_url, key: await estateKey(run) });
      return (await ensureEndpoint(app, receiverUrl(estate_url))).secret;
    },
  });
  await waitUntilServing(estate_url);
  return isNew;
}

async function runDoctor(addresses: Saved, keysFile: string, isSpreading: boolean): Promise<boolean> {
  note("\nRunning doctor.");
  const look = () => examine(connect(addresses, keysFile), DOCTOR_WAIT_MS);
  let findings = await look();
  const isWell = () => findings.every(({ ok }) => ok);
  if (!isWell() && isSpreading) {
    note("Not all is well yet. Looking again while the new secrets spread.");
    const lookAgain = async () => {
      findings = await look();
      return isWell();
    };
    await poll(lookAgain, SPREAD_MS, 10_000);
  }
  findings.forEach(printFinding);
  return isWell();
}

/** Every step looks before it acts, so a run can stop anywhere and be repeated. Gives whether doctor found all well. */
export async function deploy(deployment: Deployment): Promise<boolean> {
  const { billing, estate, keysFile } = deployment;
  await requireLogin();
  const run = await begin(deployment);
  const { saved } = run;
  await provision(run, deployment);
  const billing_url = await run.release(billing, {
    ADMIN_KEY: () => run.generated("admin_key"),
    ENCRYPTION_KEY: () => run.generated("encryption_key"),
  });
  run.save({ billing_url });
  // For the links in its emails. A Worker's address is known only once it is deployed.
  await run.addMissing(billing, { BILLING_URL: () => billing_url });
  await waitUntilServing(billing_url);
  const isSpreading = estate ? await releaseEstate(run, estate, billing_url) : false;

  if (!saved.admin_key || (estate && !saved.ops_key)) {
    const variables = estate ? "DOORBELL_ADMIN_KEY and DOORBELL_OPS_KEY" : "DOORBELL_ADMIN_KEY";
    note(`Deployed. doctor was not run, because ${keysFile} lacks the keys. Restore it, or set ${variables}.`);
    return true;
  }
  if (estate) await estateKey(run);
  const isWell = await runDoctor(estate ? saved : { billing_url, admin_key: saved.admin_key }, keysFile, isSpreading);
  if (estate && isWell) await turnOnBatches(connect(saved, keysFile).app(), saved.estate_url ?? "");
  const next = estate ? `, and the estate at ${saved.estate_url}/.` : ". Sign in with admin_key, and create your app.";
  note(`\nThe console is at ${billing_url}/console${next}`);
  note(`The keys are in ${keysFile}. Cloudflare cannot show them again: copy that file somewhere safe.`);
  return isWell;
}
