// Narrows a large fleet's grid to the minions whose id or status has every word that was typed.
(() => {
  const mostShown = 200; // laying out thousands of tiles would make typing lag

  // narrow gives the tile that Enter opens: the minion of just that id, or else the first.
  function narrow(input) {
    const typed = input.value.trim().toLowerCase();
    const words = typed.split(/[\s*]+/);
    const fleet = input.closest(".fleet");
    let matches = 0;
    let best;
    for (const tile of fleet.querySelectorAll(".grid > a")) {
      const text = tile.title.toLowerCase();
      const match = words.every((word) => text.includes(word));
      const exact = text.startsWith(typed + ": ");
      if (match) matches++;
      if (exact || (match && !best)) best = tile;
      tile.toggleAttribute("hidden", input.value !== "" && !exact && !(match && matches <= mostShown));
    }
    let count = matches === 1 ? "1 minion matches." : `${matches} minions match.`;
    if (matches === 0) count = "No minion matches.";
    if (matches > mostShown) count += ` The first ${mostShown} are shown.`;
    if (input.value === "") count = "";
    const output = fleet.querySelector("output");
    if (output.value !== count) output.value = count; // a screen reader repeats every write
    return typed ? best : undefined;
  }

  function narrowAll() {
    for (const input of document.querySelectorAll(".fleet [type=search]")) {
      input.hidden = false;
      if (input.value) narrow(input);
    }
  }

  const isSearch = (event) => event.target.matches(".fleet [type=search]");
  document.addEventListener("input", (event) => isSearch(event) && narrow(event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && isSearch(event)) narrow(event.target)?.click();
  });
  document.addEventListener("redrawn", narrowAll);
  narrowAll();
})();
