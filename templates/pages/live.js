// The server renders everything. An event only says that it is time to fetch the page again.
(() => {
  const main = document.querySelector("main");
  const notice = document.querySelector("#connection");
  let events;
  let drawnAt = new Date();
  let stale = false;
  let busy = false;
  let stopped = false;

  function tell(trouble) {
    const text = `${trouble} This page is as of ${drawnAt.toISOString().slice(11, 19)} UTC.`;
    if (notice.textContent !== text) notice.textContent = text;
  }

  function stop() {
    stopped = true;
    events?.close();
    clearInterval(fallback);
  }

  // Asking again would not mend these.
  function giveUp(trouble) {
    stop();
    tell(trouble);
    notice.append(Object.assign(document.createElement("button"), { textContent: "Reload", onclick: () => location.reload() }));
  }

  async function fetchAndDraw() {
    // A redirect leads to a sign-in form, which must not take the run's place.
    const reply = await fetch(location.href, { cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(30000) });
    if (reply.status === 401 && new URLSearchParams(location.search).has("sig")) return giveUp("This link has expired. Sign in to follow the run.");
    if (reply.status === 401 || reply.type === "opaqueredirect") return giveUp("Your session has ended. Reload to sign in again.");
    if (reply.status === 404) return giveUp("This run is no longer there.");
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("main[data-run]");
    if (!reply.ok || !fresh) throw new Error("the answer is not the run's page");
    document.title = page.title;
    redraw(main, fresh);
    drawnAt = new Date();
    notice.textContent = "";
    if (!main.dataset.events) stop();
  }

  async function refresh() {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale && !stopped) {
      stale = false;
      const start = performance.now();
      // A large fleet's page is slow to render, so it is asked for less often.
      const pause = await fetchAndDraw().then(
        () => Math.max(500, 4 * (performance.now() - start)),
        () => {
          tell("The connection is lost; trying again.");
          stale = true;
          return 2000;
        },
      );
      await new Promise((done) => setTimeout(done, pause));
      listen();
    }
    busy = false;
  }

  // A browser has six connections to a host, so a tab in the background gives up its stream.
  function listen() {
    if (stopped || document.hidden) return events?.close();
    if (events && events.readyState !== EventSource.CLOSED) return;
    events = new EventSource(main.dataset.events);
    events.addEventListener("message", refresh);
    events.addEventListener("end", refresh);
    // An error does not say what is wrong, and the page's own answer does. The stream is
    // closed for good after a refusal, and opening it again at once would only get another.
    events.addEventListener("error", () => (events.readyState === EventSource.CLOSED ? setTimeout(refresh, 2000) : refresh()));
  }

  const fallback = setInterval(refresh, 15000); // for a proxy that holds events back, and a tab in the background
  addEventListener("offline", refresh);
  document.addEventListener("visibilitychange", () => (document.hidden ? listen() : refresh()));
  listen();
})();
