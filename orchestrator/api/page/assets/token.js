// The user's token. It stays in this tab unless they ask otherwise, and never goes in a URL.

const KEY = "berth-token";
// Each sign-out gives this cookie a new value, and a tab's token counts only under the value that it
// was kept with. So a tab that was asleep or closed at the time is signed out too.
const SIGN_OUTS = `berth-sign-out-${location.port}`;
const COOKIE_SECONDS = 400 * 86400; // The most that browsers allow.

const otherTabs = new BroadcastChannel("berth-sign-out");
const storages = ["sessionStorage", "localStorage"].flatMap((name) => {
  try {
    return window[name] ?? [];
  } catch {
    return []; // The browser blocks storage, so a token lasts until the page is reloaded.
  }
});

const [inTab] = storages;
if ((inTab?.getItem(SIGN_OUTS) ?? "") !== lastSignOut()) inTab?.removeItem(KEY);

export let token = storages.map((storage) => storage.getItem(KEY)).find(Boolean) ?? null;

export function keepToken(secret, { onDevice }) {
  token = secret;
  inTab?.setItem(SIGN_OUTS, lastSignOut());
  storages[onDevice ? 1 : 0]?.setItem(KEY, secret);
}

export function forgetToken() {
  token = null;
  for (const storage of storages) storage.removeItem(KEY);
}

export function signOutOtherTabs() {
  document.cookie = `${SIGN_OUTS}=${Date.now()}; Max-Age=${COOKIE_SECONDS}; SameSite=Strict`;
  otherTabs.postMessage(null);
}

export function onSignOutElsewhere(listener) {
  otherTabs.addEventListener("message", () => token && listener());
}

function lastSignOut() {
  return document.cookie.split("; ").find((each) => each.startsWith(`${SIGN_OUTS}=`)) ?? "";
}
