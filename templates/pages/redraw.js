// redraw makes an element like its newer version by changing only what differs. The nodes that stay
// keep what the reader did to them: focus, selection, scrolling, typed text, and being open.
const redraw = (() => {
  const readersAttributes = ["open", "hidden"];

  // Siblings with one key are paired in their order. A template gives data-key to those that come, go or move.
  function keyOf(node) {
    if (node.nodeType !== Node.ELEMENT_NODE) {
      return "text after " + (node.previousElementSibling ? keyOf(node.previousElementSibling) : "");
    }
    const linkText = node.localName === "a" ? node.firstChild?.textContent : "";
    return node.localName + " " + (node.dataset.key ?? (node.id || linkText));
  }

  function update(old, fresh) {
    if (old.isEqualNode(fresh) || old.localName === "output") return; // find.js writes that
    if (old.nodeType !== Node.ELEMENT_NODE) {
      old.data = fresh.data;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (readersAttributes.includes(name) || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    updateChildren(old, fresh);
  }

  function updateChildren(old, fresh) {
    const unpaired = Map.groupBy(old.childNodes, keyOf);
    const pairs = [...fresh.childNodes].map((node) => [unpaired.get(keyOf(node))?.shift(), node]);
    for (const nodes of unpaired.values()) nodes.forEach((node) => node.remove());
    let next = old.firstChild;
    for (const [kept, node] of pairs) {
      if (kept && kept === next) next = next.nextSibling;
      else old.insertBefore(kept ?? node, next);
      if (kept) update(kept, node);
    }
  }

  // A node that has to move loses the focus and the selection, so both are put back.
  return (old, fresh) => {
    const focused = document.activeElement;
    const selection = getSelection();
    const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
    update(old, fresh);
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
    const holds = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
    const lost = selection.isCollapsed || selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
    if (!isCollapsed && lost && holds(anchorNode, anchorOffset) && holds(focusNode, focusOffset)) {
      selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
    document.dispatchEvent(new Event("redrawn"));
  };
})();
