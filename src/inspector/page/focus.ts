// Keeps the keyboard's focus in the page when the element that has it is moved, hidden or removed.

export function keepTheFocus(): void {
  /** The element that last got the focus, and then the panes around it. */
  let places: HTMLElement[] = [];
  addEventListener("focusin", (event) => {
    places = event.composedPath().filter((target) => target instanceof HTMLElement);
  });
  // A click on plain text gives the focus up on purpose.
  addEventListener("pointerdown", (event) => {
    if (!places[0]?.contains(event.target as Node)) places = [];
  });
  const restore = (): void => {
    if (places.length === 0) return;
    // Never a sibling: that could be the next call's Allow.
    for (const place of [...places, ...document.querySelectorAll<HTMLElement>("main, nav")]) {
      if (isFocusInThePage()) return;
      place.focus({ preventScroll: true });
    }
  };
  new MutationObserver(restore).observe(document.body, { subtree: true, childList: true, attributes: true });
}

function isFocusInThePage(): boolean {
  const focused = document.activeElement;
  return focused !== null && focused !== document.body && focused.checkVisibility({ visibilityProperty: true });
}
