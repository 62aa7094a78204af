const digits = (value) =>
  value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** Prints one figure: its name, and then each `label: value`. */
export function report(name, values) {
  const parts = Object.entries(values).map(
    ([label, value]) => `${label} ${typeof value === "number" ? digits(value) : value}`,
  );
  console.log(`  ${name.padEnd(52)} ${parts.join("   ")}`);
}
