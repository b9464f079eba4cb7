// Read numbers as people type them. They stay text, so that the server can name one that it cannot read.

/** One number, which may have a decimal comma. Throws if the comma could also mark thousands. */
export function readNumber(text, type) {
  if (type === "integer") return text;
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`“${text}” could be ${text.replace(",", ".")} or ${text.replace(",", "")}. Write one of those.`);
  }
  return /^-?\d*,\d+(e-?\d+)?$/i.test(text) ? text.replace(",", ".") : text;
}

/** Numbers parted by commas, semicolons or spaces. Throws if a comma could be read in two ways. */
export function readNumbers(text, type) {
  const split = (separators) => text.split(separators).filter(Boolean);
  if (type === "integer" && /\d,0\d\d(?!\d)/.test(text)) {
    throw new Error(`In “${text}”, a comma may part two numbers or mark thousands. Write thousands without one, as in 1000.`);
  }
  if (type === "integer" || text.includes(".") || !/\d,\d/.test(text)) return split(/[,;\s]+/);
  // Only where something else parts the numbers is a comma between digits surely a decimal one.
  const parts = split(/,?[;\s]+/);
  if (/[;\s]/.test(text) && parts.every((part) => part.split(",").length <= 2)) return parts.map((part) => readNumber(part, type));
  throw new Error(`In “${text}”, a comma may part two numbers or be a decimal comma. Write decimals with a point (0.1, 0.2), or part them with semicolons (0,1; 0,2).`);
}
