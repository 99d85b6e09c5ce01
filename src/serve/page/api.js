// The requests of docs/http-api.md. Addresses are relative, so a proxy may serve the page under any path.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** What the address's fragment says: the `view`, the `job`, and the view's own settings. */
export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export const link = (values) => `#${query({ job: route().job, ...values })}`;
export const address = (path, values = {}) => `api/${path}?${query({ job: route().job, ...values })}`;

async function request(url, options = {}) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(30_000), ...options });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(reply.status, body.error);
  return body;
}

export const get = (path, values) => request(address(path, values));

export const post = (path, body, headers = {}) =>
  request(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
  });

/** The token is kept, so that a screen on a wall outlasts a restart of the server. */
export async function logIn(token = localStorage.getItem("velours token")) {
  await post("login", {}, { Authorization: `Bearer ${token}` });
  localStorage.setItem("velours token", token);
}
