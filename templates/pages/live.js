// The server renders everything. An event only says that it is time to fetch the page again.
(() => {
  const events = new EventSource(document.querySelector("main").dataset.events);
  let stale = false;
  let busy = false;

  async function redraw() {
    const reply = await fetch(location.href, { cache: "no-store" });
    // The session or the link has ended. The page that says so has its own address and header bar.
    if (reply.redirected || reply.status === 401) return location.reload();
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const main = page.querySelector("main");
    for (const details of document.querySelectorAll("details[id][open]")) {
      page.getElementById(details.id)?.setAttribute("open", "");
    }
    document.title = page.title;
    document.querySelector("main").replaceWith(main);
    if (!main.dataset.events) {
      events.close();
      clearInterval(fallback);
    }
  }

  async function refresh() {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale) {
      stale = false;
      const start = performance.now();
      await redraw().catch(() => {}); // the service may be restarting; the timer tries again
      // A large fleet's page is slow to render, so it is asked for less often.
      await new Promise((done) => setTimeout(done, Math.max(500, 4 * (performance.now() - start))));
    }
    busy = false;
  }

  const fallback = setInterval(refresh, 15000); // for a proxy that holds events back
  events.addEventListener("message", refresh);
  events.addEventListener("end", () => {
    events.close();
    refresh();
  });
})();
