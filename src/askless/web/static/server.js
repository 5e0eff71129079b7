// Talks to askless, as this tab and its person.

import { me } from "./person.js";

const token = new URLSearchParams(location.search).get("token");

export class Unreachable extends Error {
  message = "The page cannot reach askless. Is it still running in the terminal? If you start it "
    + "again, open the new address that it prints. The answers shown as saved are safe.";
}

export const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

export const imageAddress = (id, side, query) => address(`image/${id}/${side}`, query);

async function request(url, options, read) {
  try {
    const response = await fetch(url, options);
    if (response.ok) return await read(response);
    throw new Error(await response.text());
  } catch (error) {
    throw error instanceof TypeError ? new Unreachable() : error;
  }
}

export function call(name, fields = {}) {
  const body = JSON.stringify({ ...me, ...fields });
  const options = { method: "POST", body, headers: { "Content-Type": "application/json" } };
  return request(address(`api/${name}`), options, (response) => response.json());
}

// Fetched first, so that a failure shows on the page and not as a broken file.
export async function download(name) {
  const file = await request(address(`download/${name}`), {}, (response) => response.blob());
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
