// Work that the reader waits for.

const UNNOTICED_WAIT = 400;

/**
 * Make `work(isWanted)` run one at a time. Calls that come meanwhile collapse into one, so that
 * dragging a slider neither floods the server nor draws a stale answer last.
 */
export function latestOnly(work) {
  let calls = 0;
  let tail = Promise.resolve();
  return () => {
    const call = ++calls;
    const isWanted = () => call === calls;
    tail = tail.then(() => isWanted() && work(isWanted)).catch(reportError);
    return tail;
  };
}

/** Dim `element` while `promise` keeps the reader waiting. */
export async function whileBusy(element, promise) {
  // A delay in the style sheet would have the browser paint the element twice more, however brief.
  const timer = setTimeout(() => element.setAttribute("aria-busy", "true"), UNNOTICED_WAIT);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    element.removeAttribute("aria-busy");
  }
}
