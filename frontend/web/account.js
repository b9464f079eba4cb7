// The forms whose answer is shown in place: signing in, and making a token.
import { getPage, post, show } from "/static/ui/scripts/api.js";

function handle(id, send) {
  const form = document.getElementById(id);
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, alert] = [form.querySelector("button"), form.querySelector("[role=alert]")];
    button.disabled = true;
    try {
      await send(Object.fromEntries(new FormData(form)), form);
      show(alert, null);
    } catch (error) {
      show(alert, error.message);
    } finally {
      button.disabled = false;
    }
  });
}

handle("sign-in", async (values, form) => {
  await post("/api/v1/sign-in", values);
  location.replace(form.dataset.then);
});

handle("new-token", async ({ label, days }, form) => {
  const { token } = await post("/api/v1/account/tokens", { label, days: days || null });
  const made = document.getElementById("made");
  made.querySelector("code").textContent = token;
  made.hidden = false;
  form.reset();
  document.getElementById("tokens").replaceWith((await getPage()).getElementById("tokens"));
});
