// The user's token. It stays in this tab unless they ask otherwise, and never goes in a URL.

const KEY = "berth-token";

const storages = ["sessionStorage", "localStorage"].flatMap((name) => {
  try {
    return window[name] ?? [];
  } catch {
    return []; // The browser blocks storage, so a token lasts until the page is reloaded.
  }
});

export let token = storages.map((storage) => storage.getItem(KEY)).find(Boolean) ?? null;

export function keepToken(secret, { onDevice }) {
  token = secret;
  storages[onDevice ? 1 : 0]?.setItem(KEY, secret);
}

export function forgetToken() {
  token = null;
  for (const storage of storages) storage.removeItem(KEY);
}
