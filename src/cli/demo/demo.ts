import { asFailure, Failure } from "../failure.ts";
import { note, type OutputOptions, show } from "../output.ts";
import { setStage } from "./stage.ts";
import { type Step, tellStory } from "./story.ts";

const LOG_LINES_ON_FAILURE = 20;

export async function demo(options: OutputOptions) {
  const print = (...lines: string[]) => options.json || show({}, {}, ...lines);
  const elapsed = (since: number) => Math.round(performance.now() - since);
  const logs: string[] = [];
  const steps: { title: string; ms: number; facts: string[] }[] = [];

  const step: Step = async (title, act) => {
    const started = performance.now();
    const facts: string[] = [];
    await act((fact) => facts.push(fact)).catch((error) => {
      note(["", "The Workers' last log lines:", ...logs.slice(-LOG_LINES_ON_FAILURE), ""].join("\n"));
      throw new Failure(`Step ${steps.length + 1} went wrong: ${title}. ${asFailure(error).message}`);
    });
    const ms = elapsed(started);
    steps.push({ title, ms, facts });
    print("", `${steps.length}. ${title} (${ms} ms)`, ...facts.map((fact) => `   ${fact}`));
  };

  print("Starting the billing Worker and the estate Worker, on a state of their own.");
  const stage = await setStage((line) => logs.push(line));
  const started = performance.now();
  await tellStory(stage, step).finally(stage.strike);
  show(options, { ok: true, steps }, "", `All ${steps.length} steps held, in ${elapsed(started)} ms.`);
}
