// WebAssembly gets threads only in a page with these headers, which few static hosts can send.
// This service worker adds them within its own folder, and stores nothing.

self.oninstall = () => self.skipWaiting();

self.onfetch = (event) =>
  event.respondWith(
    fetch(event.request).then((response) => {
      if (!response.ok) return response;
      const headers = new Headers(response.headers);
      headers.set("Cross-Origin-Opener-Policy", "same-origin");
      headers.set("Cross-Origin-Embedder-Policy", "require-corp");
      return new Response(response.body, { status: response.status, headers });
    }),
  );
