import * as worker from "./worker.ts";

// For every request, and every call to an object, the vitest plugin imports the entry point again, which takes a
// round trip to Node. It is loaded already, so this answers at once.

const { moduleRunner } = globalThis.__vitest_mocker__;
const load = moduleRunner.import.bind(moduleRunner);
moduleRunner.import = async (path, options) =>
  path.endsWith("/test/harness/worker.ts") ? worker : load(path, options);

// Vite would search a library for its source map whenever a stack is read. vitest maps a failure's stack by itself.
Error.prepareStackTrace = undefined;
