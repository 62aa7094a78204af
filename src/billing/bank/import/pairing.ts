import { foldReference } from "../../core/money/references.ts";
import { quotedIn } from "../reference.ts";
import { ERASED, type TransferRow } from "../schema.ts";

// Which lines of a file are stored already. All the lines given here have one day, amount and currency. A stored line
// stands for one line of the file at most, so two equal lines both count, and neither counts again.

type Keys = (line: TransferRow) => (string | null | false)[];
interface Pass {
  keys: Keys;
  /** Where a stored line is filed under other keys than it is looked for by. */
  storedKeys?: Keys;
  allows?(line: TransferRow, stored: TransferRow): boolean;
}

/** Shorter text, such as "Transfer", says nothing of whose line it is. */
const MIN_TELLING_TEXT = 12;

const idOf = ({ bank_id }: TransferRow) => bank_id && foldReference(bank_id);
const refsOf = ({ refs }: TransferRow) => refs.map(foldReference);
const bothHaveIds = (a: TransferRow, b: TransferRow) => a.bank_id !== null && b.bank_id !== null;

/** One format gives an IBAN where another gives the bank's code and the number, so their ends are compared. */
function inOneAccount({ account: a }: TransferRow, { account: b }: TransferRow): boolean {
  if (!a || !b || a === b) return true;
  const numberIn = (account: string) => account.match(/\d+/g)?.at(-1)?.replace(/^0+/, "") ?? account;
  return numberIn(a).endsWith(numberIn(b)) || numberIn(b).endsWith(numberIn(a));
}

function nameOtherCustomers(a: TransferRow, b: TransferRow): boolean {
  const [one, other] = [quotedIn(a.folded), quotedIn(b.folded)];
  return one.length > 0 && other.length > 0 && !one.some((seq) => other.includes(seq));
}

/** The surest first. */
const PASSES: Pass[] = [
  { keys: ({ origin }) => [origin] },
  { keys: ({ folded, payer, payer_account }) => [`${folded} ${foldReference(payer ?? "")} ${payer_account}`] },
  {
    keys: (line) => [idOf(line) && `ref ${idOf(line)}`, ...refsOf(line).map((ref) => `id ${ref}`)],
    storedKeys: (line) => [idOf(line) && `id ${idOf(line)}`, ...refsOf(line).map((ref) => `ref ${ref}`)],
    allows: (line, stored) => !nameOtherCustomers(line, stored),
  },
  // An erased line has nothing left to be known by but the bank's id.
  { keys: (line) => [idOf(line)], allows: (_line, stored) => stored.text === ERASED },
  {
    keys: (line) => [
      ...quotedIn(line.folded).map(String),
      ...refsOf(line).filter((ref) => /\d{6}/.test(ref)),
      line.payer_account,
      line.text.length >= MIN_TELLING_TEXT && foldReference(line.text),
    ],
    allows: (line, stored) =>
      line.source !== stored.source && !bothHaveIds(line, stored) && !nameOtherCustomers(line, stored),
  },
];

/** Keeps a key that thousands of lines share from costing their square. */
const MAX_LOOKS = 200;

/** Gives the stored line of each line that has one, and one of each kind of stored line that is left over. */
export function pair(lines: TransferRow[], stored: TransferRow[]) {
  const twins = new Map<TransferRow, TransferRow>();
  const left = new Set(stored);
  for (const { keys, storedKeys = keys, allows } of PASSES) {
    if (left.size === 0 || twins.size === lines.length) break;
    const filed = new Map<string, TransferRow[]>();
    for (const row of [...left].reverse()) {
      for (const key of storedKeys(row)) if (key && !filed.get(key)?.push(row)) filed.set(key, [row]);
    }
    function take(line: TransferRow, rows: TransferRow[] = []) {
      while (rows.length > 0 && !left.has(rows.at(-1) as TransferRow)) rows.pop();
      const fits = (row: TransferRow) => left.has(row) && inOneAccount(line, row) && (allows?.(line, row) ?? true);
      return rows.slice(-MAX_LOOKS).findLast(fits);
    }
    for (const line of lines.filter((line) => !twins.has(line))) {
      const twin = keys(line)
        .map((key) => key && take(line, filed.get(key)))
        .find(Boolean);
      if (!twin) continue;
      twins.set(line, twin);
      left.delete(twin);
    }
  }
  const kinds = new Map(
    [...left].map((row) => [`${row.source} ${row.account} ${row.bank_id === null} ${row.text === ERASED}`, row]),
  );
  return { twins, left: [...kinds.values()] };
}

/**
 * Whether a stored line that the file lacks could be this one in other words, or under an id that a spreadsheet or a
 * new export has changed. One source's files hold a line twice only where they overlap.
 */
export function couldRepeat(line: TransferRow, left: TransferRow[], overlaps: boolean): boolean {
  const could = (stored: TransferRow) =>
    inOneAccount(line, stored) &&
    (overlaps || line.source !== stored.source || (stored.text === ERASED && !bothHaveIds(line, stored)));
  return left.some(could);
}
