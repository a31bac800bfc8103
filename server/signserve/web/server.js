// This page's own server, and the API key that it may want. The key is held in memory alone.

import { call } from "./client.js";
import { $, element, show } from "./dom.js";
import { update } from "./state.js";

export const SERVER = new URL("..", import.meta.url);
const REFUSALS = ["unauthorized", "token_expired"];

let secret = tokenInAddress();
let accepted = ""; // the last one that worked
let asking;

/** A link may end in #token=…, which a browser sends to no server. It is taken out of the address and the history. */
function tokenInAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname + location.search);
  return token ?? "";
}

/** Calls a route. If the server wants a key, this waits until the user has given one that works. */
export const api = (method, path, options) => signedIn((token) => call(SERVER, method, path, { ...options, token }));

/** Does `work` with the key, asking for one as often as it is refused. */
export async function signedIn(work) {
  for (;;) {
    const tried = secret;
    try {
      const answer = await work(tried);
      accepted = tried;
      return answer;
    } catch (error) {
      if (!REFUSALS.includes(error.code)) throw error;
      if (tried === secret) await (asking ??= askForKey(error));
    }
  }
}

/** For a stream: a new token, or the one that the user gave in place of a key. */
export async function streamToken() {
  if (!secret) return null;
  try {
    return (await api("POST", "tokens")).token;
  } catch (error) {
    if (error.code === "needs_key") return secret;
    throw error;
  }
}

/** While the form that asks for the key is up, says what needs it. */
export function remindToSignIn(text) {
  show(document.querySelector(".sign-in .failed"), text);
  document.querySelector(".sign-in input").focus();
}

function askForKey(refusal) {
  const input = element("input", { type: "password", required: true, autocomplete: "current-password", pattern: " *[!-~]+ *" });
  const fault = element("p", { className: "failed", role: "alert" });
  const form = element(
    "form",
    { className: "card sign-in" },
    element("label", {}, "This server is private. Enter its API key, or a token, from whoever runs it", input),
    element("button", { className: "primary" }, "Sign in"),
    fault,
  );
  const wrong = secret === accepted ? "The server's key has changed." : "That key or token is wrong.";
  show(fault, secret && (refusal.code === "token_expired" ? "The token has expired." : wrong));
  update({ needsKey: true });
  $("top").after(form);
  input.focus();
  return new Promise((done) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      [secret, asking] = [input.value.trim(), null];
      form.remove();
      update({ needsKey: false });
      done();
    };
  });
}
