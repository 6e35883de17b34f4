// Calls to the page's server.

const ANSWER_MS = 25_000;
const ROLES = ["viewer", "operator", "engineer"];

export const session = { name: "", role: "", demo: null };
const changes = new EventTarget();

export function may(role) {
  return ROLES.indexOf(session.role) >= ROLES.indexOf(role);
}

export async function get(path, query = {}, body = undefined) {
  const posting = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const options = { signal: AbortSignal.timeout(ANSWER_MS), ...(body && posting) };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The page's server does not answer.");
  });
  if (response.status === 401 && session.name) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const post = (path, body) => get(path, {}, body);

// A method of the gateway's FloorService.
export const call = (method, request) => post(`call/${method}`, request);

export async function command(method, request) {
  const response = await call(method, request);
  changes.dispatchEvent(new Event("change"));
  return response;
}

// Runs `work` now, every so often, and after each command, until `signal` aborts.
export async function repeat(ms, signal, work, onError) {
  let wake;
  let isOutdated;
  changes.addEventListener("change", () => ((isOutdated = true), wake?.()), { signal });
  while (!signal.aborted) {
    isOutdated = false;
    await work().catch(onError);
    if (!isOutdated) await new Promise((resolve) => setTimeout((wake = resolve), ms));
  }
}
