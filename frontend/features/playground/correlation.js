// Spearman's correlation of two maps of one text.

/** Centred on 0. Tied values share their mean rank. */
function ranks(values) {
  const ordered = values.toSorted((a, b) => a - b);
  return values.map((value) => (ordered.indexOf(value) + ordered.lastIndexOf(value) - (values.length - 1)) / 2);
}

const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

export const decimal = (value) => (value === null ? "undefined" : value.toFixed(2).replace("-0.00", "0.00").replace("-", "−"));

/** Such as "0.62 over 17 words". It leaves out words that lack a value in either map. */
export function correlationInWords(a, b) {
  const isKnown = (_, index) => a[index] !== null && b[index] !== null;
  const [x, y] = [a, b].map((values) => ranks(values.filter(isKnown)));
  if (x.length < 3) return "undefined, since that takes three words";
  const spread = Math.sqrt(dot(x, x) * dot(y, y));
  return spread ? `${decimal(dot(x, y) / spread)} over ${x.length} words` : "undefined, since a map has one value throughout";
}
