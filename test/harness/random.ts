import { createHash } from "node:crypto";

/** A stream of draws that its name fixes. Each user has its own, so that one's draws never shift another's. */
export function randomStream(name) {
  let draws = 0;
  const next = () => createHash("sha256").update(`${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  return { between, chance: (odds) => next() < odds, pick: (items) => items[between(0, items.length - 1)] };
}
