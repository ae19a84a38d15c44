// What every page shares. It is no module, since browsers refuse those in a page opened as a file.

const root = new URL("..", document.currentScript.src);
const address = (
  root.protocol === "file:"
    ? (root.host && `//${root.host}`) + decodeURIComponent(root.pathname).replace(/^\/(?=\w:)/, "")
    : root.origin + root.pathname
).replace(/\/$/, "");
const quoted = {
  python: JSON.stringify,
  shell: (text) => (/^[\w/:.%@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`),
};
for (const blank of document.querySelectorAll("[data-address]")) {
  blank.textContent = quoted[blank.dataset.address](address);
}
// From a file, browsers ignore a download's name. The weights are on this disk already, though.
for (const name of root.protocol === "file:" ? document.querySelectorAll("[data-file]") : []) {
  name.textContent = quoted.shell(`${address}/${name.dataset.file}`);
}

for (const code of navigator.clipboard ? document.querySelectorAll(".snippet pre") : []) {
  const button = Object.assign(document.createElement("button"), { textContent: "Copy" });
  button.onclick = async () => {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  code.before(button);
}

for (const range of document.querySelectorAll(".slider input")) {
  range.oninput = () => range.parentNode.style.setProperty("--at", `${range.value}%`);
}

// Registered from every page, so that it is running by the time a visitor opens the painting one.
const tryIt = document.getElementById("try");
if (tryIt) navigator.serviceWorker?.register(new URL("isolate.js", tryIt.href)).catch(() => {});
