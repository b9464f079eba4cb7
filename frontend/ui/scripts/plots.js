// Draw the server's Plotly figures in the page's colours, and as pictures in colours for paper.

const phone = matchMedia("(max-width: 40rem)");

/** Each row's name above its line, since beside it there would be no room for the points. */
function stacked({ xaxis, yaxis }) {
  const font = { size: 11 };
  const above = { xref: "paper", x: 0, xanchor: "left", yanchor: "bottom", yshift: 6, align: "left", showarrow: false, bgcolor: "--card", font };
  return {
    xaxis: { ...xaxis, title: { ...xaxis.title, font } },
    yaxis: { ...yaxis, showticklabels: false, range: [yaxis.range[0] - 0.2, -0.9] },
    annotations: yaxis.ticktext.map((text, y) => ({ ...above, text, y })),
  };
}

function fitted(figure) {
  const { data, layout, stacks } = JSON.parse(figure);
  return stacks && phone.matches ? JSON.stringify({ data, layout: { ...layout, ...stacked(layout) } }) : figure;
}

function themed(figure, source) {
  const style = getComputedStyle(source);
  const colour = (name) => style.getPropertyValue(name).trim();
  const isColour = (key, value) => /color$/.test(key) && /^--[a-z]+$/.test(value);
  const { data, layout } = JSON.parse(figure, (key, value) => (isColour(key, value) ? colour(value) : value));
  const axis = (settings) => ({
    automargin: true,
    fixedrange: true,
    gridcolor: colour("--line"),
    zerolinecolor: colour("--baseline"),
    ...settings,
    ticklabelstandoff: 4,
    title: { standoff: 12, font: { size: 13 }, ...settings?.title },
  });
  return {
    data,
    layout: {
      ...layout,
      xaxis: axis(layout.xaxis),
      yaxis: axis(layout.yaxis),
      ...(layout.xaxis2 && { xaxis2: axis(layout.xaxis2) }),
      font: { family: "system-ui, sans-serif", size: 13, color: colour("--ink") },
      paper_bgcolor: colour("--card"),
      plot_bgcolor: layout.plot_bgcolor ?? colour("--card"),
      margin: { l: 10, r: 10, t: 10, b: 10 },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hoverlabel: { namelength: -1 },
    },
  };
}

const loaded = new Promise((onload, onerror) => {
  const script = document.createElement("script");
  document.head.append(Object.assign(script, { src: "/static/plotly.min.js", onload, onerror }));
});
const paper = Object.assign(document.createElement("div"), { className: "on-paper", hidden: true });
document.body.append(paper);

const figureOf = (element) => element.querySelector("script").textContent;
const drawn = new WeakMap();

/** Draws what is new or has changed, as a learning curve does while its job runs. */
export async function drawFigures(again = false) {
  for (const canvas of document.querySelectorAll("figure.plot .canvas")) {
    const element = canvas.closest("figure");
    const [figure, isNew] = [figureOf(element), !drawn.has(canvas)];
    if (figure === drawn.get(canvas) && !again) continue;
    drawn.set(canvas, figure);
    try {
      await loaded;
      if (isNew) canvas.replaceChildren();
      await Plotly.react(canvas, { ...themed(fitted(figure), element), config: { displayModeBar: false, responsive: true } });
    } catch {
      canvas.textContent = "The figure could not be drawn. Reload the page, or take its numbers as CSV.";
      continue;
    }
    // A point may name a link of the page, which also serves those who use a keyboard.
    if (isNew) canvas.on("plotly_click", ({ points }) => document.getElementById(points[0].customdata)?.click());
    if (isNew) canvas.dispatchEvent(new Event("drawn", { bubbles: true }));
  }
}

for (const query of [phone, matchMedia("(prefers-color-scheme: dark)")]) query.addEventListener("change", () => drawFigures(true));

export async function plotPicture(element) {
  await loaded;
  const print = themed(figureOf(element), paper);
  const url = await Plotly.toImage(print, { format: "svg", width: 900, height: print.layout.height });
  return new DOMParser().parseFromString(decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml").documentElement;
}
