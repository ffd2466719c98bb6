// JSON requests and polling.

const LONGEST_WAIT = 15000;

/** A refusal by the server. `body` is its JSON, whose `error` or `detail` is the message. */
export class RequestError extends Error {
  constructor(status, body) {
    super(body.error ?? body.detail ?? `The server answered with status ${status}.`);
    this.status = status;
    this.body = body;
  }
}

/** Whether the server itself was not reached: a proxy's 502 names no cause, and ours does. */
export const isAway = ({ status, body }) => !status || (status > 501 && !body.detail);

export const isBusy = ({ status }) => status === 429;

async function request(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) throw new RequestError(401, { error: "Sign in again to go on." });
  if (!response.ok)
    throw new RequestError(response.status, await response.json().catch(() => ({})));
  return response.json();
}

export function withQuery(url, parameters = {}) {
  const full = new URL(url, location.href);
  for (const [name, value] of Object.entries(parameters)) {
    for (const item of [value].flat()) if (item != null) full.searchParams.append(name, item);
  }
  return full.href;
}

export const getJson = (url, parameters) => request(withQuery(url, parameters));

export const postJson = (url, body = {}) =>
  request(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": document.body.dataset.csrf },
    body: JSON.stringify(body),
  });

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Call `step` until it gives false. It rests while the tab is hidden, backs off while the server
 * is away, and ends on a refusal. `onTrouble` gets each error, and null once a step works again.
 */
export async function poll(step, { every = 1000, onTrouble = (_error) => {} } = {}) {
  for (let wait = every; ; ) {
    await sleep(wait);
    if (document.hidden) continue;
    try {
      const more = await step();
      onTrouble(null);
      if (more === false) return;
      wait = every;
    } catch (error) {
      if (!isBusy(error)) onTrouble(error);
      if (error.status < 500 && !isBusy(error)) return;
      wait = Math.min(2 * wait, LONGEST_WAIT);
    }
  }
}
