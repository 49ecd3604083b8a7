// Draws `figures`, and swaps in the parts of the page that belong to the slider's stake size.
const frames = [...document.querySelectorAll("figure")];
const slider = document.querySelector("#size");
const stops = document.querySelectorAll(".stops span");
const answer = document.querySelector("#answer");
const touch = matchMedia("(pointer: coarse)").matches;
// Plotly's own buttons cover the legend on a phone, and one of them uploads the chart.
const config = { responsive: true, displayModeBar: false };
const [LEGEND_ROW, LEGEND_PADDING] = [20, 13];

function draw(frame) {
  const { data, layout } = figures[frames.indexOf(frame)];
  const plot = frame.querySelector(".plot");
  const menu = frame.querySelector("select");
  const view = "slides" in frame.dataset ? slider.valueAsNumber : (menu?.selectedIndex ?? 0);
  const shown = data.filter((trace) => !trace.meta || trace.meta.includes(view));
  // A legend of many rows makes the chart taller, and does not squeeze it.
  const names = shown.filter((trace) => trace.showlegend).map((trace) => trace.name.length);
  const width = plot.clientWidth - layout.margin.l - layout.margin.r;
  const across = Math.max(1, Math.floor(width / (50 + 7 * Math.max(0, ...names))));
  const rows = Math.ceil(names.length / across);
  const height = layout.height + LEGEND_ROW * Math.max(0, rows - 1);
  // With room left for the legend from the start, Plotly need not draw the chart twice.
  const margin = { ...layout.margin, t: layout.margin.t + (rows && LEGEND_PADDING + LEGEND_ROW * rows) };
  plot.style.height = `${height}px`;
  // On a phone, a drag must scroll the page and not zoom the chart.
  Plotly.react(plot, shown, { ...structuredClone(layout), height, margin, dragmode: !touch && "zoom" }, config);
  frame.querySelector("[data-reset]").hidden = true;
}

function slide() {
  const stop = stops[slider.value].dataset;
  answer.textContent = stop.answer;
  document.querySelector("#size-name").textContent = stop.name;
  slider.setAttribute("aria-valuetext", stop.name);
  for (const part of document.querySelectorAll(".sliding")) {
    const [shown, ...templates] = part.children;
    shown.replaceChildren(templates[slider.value].content.cloneNode(true));
  }
  frames.filter((frame) => "slides" in frame.dataset).forEach(draw);
}

// The sentence keeps the height of its longest wording, or the slider would jump under the thumb.
function steady() {
  answer.style.minHeight = "";
  const heights = [...stops].map((stop) => {
    answer.textContent = stop.dataset.answer;
    return answer.offsetHeight;
  });
  answer.textContent = stops[slider.value].dataset.answer;
  answer.style.minHeight = `${Math.max(...heights)}px`;
}

// A browser moves a slider as soon as a finger lands on it, even if the finger goes on to scroll.
// So on a touch screen the slider takes no touches, and moves only on a tap or a sideways drag.
function followFinger() {
  const box = slider.parentNode;
  let start;
  const move = ({ clientX }) => {
    const gaps = [...stops].map((stop) => Math.abs(stop.getBoundingClientRect().x - clientX));
    const nearest = gaps.indexOf(Math.min(...gaps));
    if (nearest === slider.valueAsNumber) return;
    slider.value = nearest;
    slide();
  };
  box.addEventListener("pointerdown", (event) => (start = event));
  box.addEventListener("pointermove", (event) => {
    if (!start || !event.buttons) return;
    const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (Math.abs(across) > 10 + 2 * Math.abs(down)) move(event);
  });
  box.addEventListener("click", (event) => event.clientY >= slider.getBoundingClientRect().top && move(event));
}

if (slider) {
  slider.addEventListener("input", slide);
  addEventListener("resize", steady);
  steady();
  if (matchMedia("(any-pointer: coarse)").matches) followFinger();
}
for (const frame of frames) {
  const plot = frame.querySelector(".plot");
  const [reset, picture] = frame.querySelectorAll("button");
  draw(frame);
  plot.on("plotly_relayout", (change) => (reset.hidden &&= !/range\[/.test(Object.keys(change))));
  frame.querySelector("select")?.addEventListener("change", () => draw(frame));
  reset.addEventListener("click", () => draw(frame));
  picture.addEventListener("click", () => Plotly.downloadImage(plot, { filename: picture.dataset.picture }));
}
