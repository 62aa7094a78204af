import { AsyncLocalStorage } from "node:async_hooks";

// Production counts its limits for each invocation, so the harness keeps track of which one is running.

const running = new AsyncLocalStorage();
const begin = (name) => ({ name, d1Calls: 0, subrequests: 0, connections: 0 });

/** Undefined in a test's own code. */
export const currentInvocation = () => running.getStore()?.latest;

export const invoke = (name, work) => running.run({ latest: begin(name) }, work);

/** The same for one Durable Object, all of whose work counts against its latest incoming call or alarm. */
export function objectInvoker() {
  const object = {};
  return (name, work) => {
    object.latest = begin(name);
    return running.run(object, work);
  };
}
