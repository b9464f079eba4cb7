// Ask before a change. What a deletion takes with it is the server's to say, just before it happens.
import { post } from "./api.js";

/** The route to send to, or null if the user declines. data-ask is a route; data-confirm a fixed question. */
export async function agreedRoute(control) {
  const { post: route, ask, confirm: fixed } = control.dataset;
  if (!ask) return !fixed || confirm(fixed) ? route : null;
  const { question, consequences, option } = await post(ask, undefined, "GET");
  if (!confirm([question, ...consequences].join("\n\n"))) return null;
  if (option && confirm(`${option.question}\n\nOK deletes them too. Cancel keeps them.`)) return `${route}&${option.name}=true`;
  return route;
}
