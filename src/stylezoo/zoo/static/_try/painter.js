// The worker that paints, so that the page stays responsive. The arithmetic is in the ONNX files.

const CANVAS_PIXELS = 16e6; // an iPhone allows little more; open.onnx reduces a photo further
const sessions = new Map();
let ort, backend, opened;

async function download(file) {
  const response = await fetch(file);
  if (!response.ok) throw new Error(`the site answered ${response.status} for ${file}`);
  return response;
}

async function hasGpu() {
  const adapter = await navigator.gpu.requestAdapter();
  (await adapter.requestDevice()).destroy(); // the runtime would wait for ever if this failed
  return !adapter.info?.isFallbackAdapter; // that one is a slow CPU
}

// A GPU that is lost or short of memory may hang or paint black, so the page starts a new worker.
const giveUpGpu = () => postMessage({ gpuFailed: true });

async function start() {
  backend = self.name !== "wasm" && (await hasGpu().catch(() => false)) ? "webgpu" : "wasm";
  const [runtime, binary] = await Promise.all([
    import(`./runtime/${backend}.js`),
    download(`runtime/${backend}.bin`),
  ]);
  const unpacked = new Response(binary.body.pipeThrough(new DecompressionStream("gzip")));
  runtime.env.wasm.wasmBinary = await unpacked.arrayBuffer();
  runtime.env.wasm.numThreads = crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 8) : 1;
  runtime.env.logLevel = "error";
  return runtime;
}

async function session(file, provider = "wasm") {
  const key = `${provider} ${file}`;
  if (!sessions.has(key)) {
    const graph = await (await download(file)).arrayBuffer();
    const options = { executionProviders: [provider], logSeverityLevel: 3 };
    sessions.set(key, await ort.InferenceSession.create(graph, options));
  }
  return sessions.get(key);
}

// The browser turns the photo upright and converts it to sRGB.
async function open(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser reads; try a JPEG or a PNG`);
  });
  const scale = Math.min(1, Math.sqrt(CANVAS_PIXELS / (bitmap.width * bitmap.height)));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  const bytes = new Uint8Array(context.getImageData(0, 0, width, height).data.buffer);
  const pixels = new ort.Tensor(bytes, [1, height, width, 4]);
  return (await session("open.onnx")).run({ pixels });
}

function png({ data, dims: [, height, width] }) {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(data), width), 0, 0);
  return canvas.convertToBlob();
}

// Without an image, this only loads the graphs.
async function paint(graphs, image) {
  for (const graph of graphs) {
    const model = await session(graph, backend);
    if (backend === "webgpu") {
      const device = await ort.env.webgpu.device;
      device.lost.then(giveUpGpu);
      device.onuncapturederror = giveUpGpu;
    }
    image &&= (await model.run({ image })).styled;
  }
  return image;
}

async function answer({ file, isNew, graphs }) {
  if (isNew) opened = null;
  ort ??= await start();
  if (file) opened ??= await open(file);
  const image = await paint(graphs, opened?.image).catch((error) => {
    if (backend === "webgpu") giveUpGpu();
    throw error;
  });
  const close = await session("close.onnx");
  if (!image) return {};
  const { pixels } = await close.run({ image, photo: opened.photo });
  const [before, after] = await Promise.all([opened.photo, pixels].map(png));
  return { before, after, backend };
}

self.onmessage = ({ data }) =>
  answer(data).then(postMessage, (error) => postMessage({ error: error.message ?? `${error}` }));
