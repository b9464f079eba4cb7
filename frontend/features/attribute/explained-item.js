// An answer of POST /api/v1/explain as a card, on the scale and in the colours of ui/heatmap.py.

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function formatted(value) {
  if (value === null) return "no value";
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))).replace("-", "−");
}

/** `origin` is the value that has no colour, and `high` the one that has the fullest. */
function scaleOf({ words, question_words: questionWords, signed }) {
  const values = [...words, ...questionWords].map((word) => word.value).filter((value) => value !== null);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  return signed ? { origin: 0, high: Math.max(-low, high) } : { origin: Math.min(low, 0), high };
}

function colouredText(text, words, { origin, high }, answerSpan) {
  const characters = [...text]; // offsets count code points
  const paragraph = element("p", "reading");
  paragraph.dir = "auto";
  words.forEach(({ word, start, end, value }, index) => {
    const hue = value === null ? "missing" : value < origin ? "negative" : "model";
    const span = element("span", `word ${hue}`, word);
    span.classList.toggle("predicted", Boolean(answerSpan) && start < answerSpan[1] && answerSpan[0] < end);
    span.style.setProperty("--strength", value === null || high <= origin ? 0 : Math.abs(value - origin) / (high - origin));
    span.title = formatted(value);
    paragraph.append(span, characters.slice(end, words[index + 1]?.start).join(""));
  });
  return paragraph;
}

function legend({ signed, unit }, { origin, high }) {
  const ramps = [...(signed ? [element("i", "ramp falling negative")] : []), element("i", "ramp model")];
  return element("span", "legend", element("span", "", formatted(signed ? -high : origin)), ...ramps, element("span", "", `${formatted(high)} ${unit}`));
}

function answerOf(item, { prediction, output }, labelMap) {
  if (output) return [element("p", "", "It writes: ", element("q", "", output.map(({ word }) => word).join(" ")))];
  if (!prediction) return [];
  const meaning = labelMap?.[prediction.answer];
  const means = meaning && meaning.toLowerCase() !== prediction.answer.toLowerCase() ? `, which means ${meaning}` : "";
  const expected = item.answers.length ? ` The corpus has: ${item.answers.join("; ")}.` : "";
  const percent = (100 * prediction.probability).toFixed(1);
  return [element("p", "answer", "It answers ", element("strong", "", prediction.answer), ` (${percent}%)${means}.`, element("span", "muted", expected))];
}

/** `labelMap` leads from the model's labels to the corpus's. */
export function explainedItem(item, explanation, corpus, labelMap) {
  const scale = scaleOf(explanation);
  const link = element("a", "", `Item ${item.key}`);
  link.href = `/corpora/${encodeURIComponent(corpus)}/text?${new URLSearchParams({ item: item.key })}`;
  const card = element("article", "card", element("div", "map-head", link, legend(explanation, scale)));
  if (explanation.question_words.length) {
    card.appendChild(colouredText(item.question, explanation.question_words, scale)).classList.add("asked");
  }
  card.append(colouredText(item.text, explanation.words, scale, explanation.prediction?.span), ...answerOf(item, explanation, labelMap));
  card.append(...explanation.warnings.map((warning) => element("p", "fine", warning)));
  return card;
}
