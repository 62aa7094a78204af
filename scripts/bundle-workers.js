// Writes dist/workers/<name>.json: all that Miniflare needs to run a Worker, taken from its wrangler file.
// `doorbell start` reads only these, so the installed package needs neither wrangler nor a bundler.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, extname, matchesGlob, relative, resolve } from "node:path";
import { build } from "esbuild";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig, unstable_splitSqlQuery } from "wrangler";

const CONFIGS = { billing: "wrangler.toml", estate: "wrangler.estate.toml" };
const BINDINGS = ["d1Databases", "kvNamespaces", "r2Buckets", "durableObjects", "queueProducers"];
const LOADERS = { Text: "text", Data: "binary" };
const OPTIONS = ["compatibilityDate", "compatibilityFlags", "queueConsumers", ...BINDINGS];

// wrangler would announce the secrets of .dev.vars. Neither they nor [vars] are bundled.
process.env.WRANGLER_LOG ??= "warn";

const read = (path) => readFileSync(path, "utf8");

/** Settings are the upper-case keys of the schemas in a Worker's own source, so no second list is kept. */
function settingNames(files, options) {
  const bindings = [...BINDINGS, "ratelimits"].flatMap((kind) => Object.keys(options[kind]));
  const code = (file) => read(file).replaceAll(/"(?:[^"\\\n]|\\.)*"/g, '""');
  const keys = files.flatMap((file) => code(file).match(/(?<=^ +|[{,] )[A-Z][A-Z\d_]{2,}(?=:)/gm) ?? []);
  return [...new Set(keys)].filter((key) => ![...bindings, "EGRESS", "EMAIL"].includes(key)).sort();
}

function readMigrations(folder) {
  const names = readdirSync(folder).filter((name) => name.endsWith(".sql"));
  return names.sort().map((name) => ({ name, statements: unstable_splitSqlQuery(read(`${folder}/${name}`)) }));
}

/** Another start may be reading the file just now, so it is replaced whole. */
function replace(path, contents) {
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
}

/** Data that is imported on demand stays a module of its own, as it does on Cloudflare, so that no start parses it. */
const keepApart = (rules, files) => ({
  name: "keep-apart",
  setup(esbuild) {
    const globs = rules.flatMap(({ type, include }) => (type === "Data" ? include : []));
    esbuild.onResolve({ filter: /./ }, ({ kind, path, resolveDir }) => {
      if (kind !== "dynamic-import") return;
      const file = relative(".", resolve(path.startsWith(".") ? resolveDir : "node_modules", path));
      if (!globs.some((glob) => matchesGlob(file, glob))) return;
      replace(`dist/workers/files/${basename(file)}`, readFileSync(file));
      files.push(basename(file));
      return { path: `./${basename(file)}`, external: true };
    });
  },
});

async function bundle(file, main) {
  const config = unstable_readConfig({ config: file });
  const { workerOptions } = unstable_getMiniflareWorkerOptions(config);
  const loaders = workerOptions.modulesRules.flatMap(({ type, include }) =>
    type in LOADERS
      ? include.filter((glob) => glob.startsWith("**/*.")).map((glob) => [extname(glob), LOADERS[type]])
      : [],
  );
  const files = [];
  const { outputFiles, metafile } = await build({
    entryPoints: [main ?? config.main],
    bundle: true,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    loader: Object.fromEntries(loaders),
    plugins: [keepApart(workerOptions.modulesRules, files)],
    metafile: true,
    write: false,
  });
  const sources = Object.keys(metafile.inputs).filter((path) => path.startsWith("src/"));
  return {
    options: Object.fromEntries(OPTIONS.map((name) => [name, workerOptions[name]])),
    settings: settingNames(sources, workerOptions),
    migrations: Object.fromEntries(config.d1_databases.map((db) => [db.binding, readMigrations(db.migrations_dir)])),
    files,
    script: outputFiles[0].text,
  };
}

mkdirSync("dist/workers/files", { recursive: true });
for (const [name, file] of Object.entries(CONFIGS))
  replace(`dist/workers/${name}.json`, JSON.stringify(await bundle(file)));
replace("dist/workers/stopped.json", JSON.stringify(await bundle(CONFIGS.billing, "src/workers/stopped.ts")));
