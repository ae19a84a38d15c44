// The page's controls. Each change asks painter.js for a picture, once it has given the last one.

const $ = (id) => document.getElementById(id);
const selects = [$("first"), $("fine")];
const BACKENDS = { wasm: "WebAssembly", webgpu: "WebGPU" };
let painter, file, sent, began, busy, outdated;

const chosen = () => selects.map((each) => each.selectedOptions[0]).filter((each) => each.value);
const style = () => chosen().map((option) => option.value).join("+");

function say(text, failed = false) {
  $("status").textContent = text;
  $("status").classList.toggle("failed", failed);
}

function update() {
  $("style").textContent = style();
  $("command").hidden = !style();
  for (const terms of document.querySelectorAll("[data-model]")) {
    terms.hidden = !chosen().some((option) => option.value === terms.dataset.model);
  }
  history.replaceState(null, "", `#${style()}`);
  $("save").hidden = true;
  $("result").ariaBusy = true;
  if (file) say(`Painting ${file.name}…`);
  began = performance.now();
  if (!(outdated = busy)) ask();
}

function ask() {
  const graphs = chosen().map((option) => option.dataset.graph);
  painter.postMessage({ file, isNew: file !== sent, graphs });
  [sent, busy, outdated] = [file, true, false];
}

function show({ before, after, backend, error }) {
  if (outdated) return ask();
  busy = $("result").ariaBusy = false;
  $("result").hidden = $("save").hidden = !after;
  $("empty").hidden = Boolean(after);
  if (error) say(`Cannot paint: ${error}.`, true);
  if (!after) return;
  for (const [id, picture] of Object.entries({ before, after })) {
    URL.revokeObjectURL($(id).src);
    $(id).src = URL.createObjectURL(picture);
  }
  $("save").href = $("after").src;
  $("save").download = `${file.name.replace(/\.\w+$/, "")}-${style() || "plain"}.png`;
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  say(`Painted ${file.name} in ${seconds} s with ${BACKENDS[backend]}.`);
}

function choose(photo) {
  if (!photo) return;
  file = photo;
  update();
}

function followLink() {
  const names = location.hash.slice(1).split("+");
  const found = selects.map(({ options }) => [...options].find((o) => o.value && names.includes(o.value)));
  if (found.some(Boolean)) selects.forEach((select, i) => (select.value = found[i]?.value ?? ""));
  update();
}

function startPainter(name) {
  painter = new Worker("painter.js", { type: "module", name });
  painter.onerror = () => say("Cannot paint: the painter has stopped; reload the page.", true);
  painter.onmessage = ({ data }) => {
    if (!data.gpuFailed) return show(data);
    painter.onmessage = null;
    painter.terminate();
    startPainter("wasm");
    ask();
  };
}

for (const select of selects) select.onchange = update;
$("photo").onchange = ({ target }) => choose(target.files[0]);
$("example").onclick = async ({ target }) =>
  choose(new File([await (await fetch(target.value)).blob()], "castle.webp"));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) $("photo").files = event.dataTransfer.files;
  choose(event.dataTransfer.files[0]);
};
window.onhashchange = followLink;
file = $("photo").files[0]; // chosen before this script came
startPainter("any");
followLink();
