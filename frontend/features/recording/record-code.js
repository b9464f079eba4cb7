// The code with which a participant asks for deletion. It stays in sight after a reload, and once the link is closed.
const KEY = `code ${new URLSearchParams(location.search).get("link")}`;

/** An empty one forgets it. */
export function showCode(code) {
  sessionStorage.setItem(KEY, code);
  document.getElementById("code").textContent = code;
  document.getElementById("withdrawal").hidden = !code;
}

showCode(sessionStorage.getItem(KEY) ?? "");
