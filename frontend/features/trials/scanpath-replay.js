// Replay a scanpath by hiding what comes later. The list's options hold each fixation's times.
import { startPlayer } from "/static/ui/scripts/player.js";

export function startReplay(picture, list) {
  const times = new Map([...list].slice(1).map(({ value, dataset }) => [value, [+dataset.time, +dataset.end]]));
  const total = Math.ceil([...times.values()].reduce((latest, [, end]) => Math.max(latest, end), 0));
  return startPlayer(total, [...times.values()].map(([start]) => start), (now) => {
    for (const shape of picture.querySelectorAll("[data-index]")) {
      const [start, end] = times.get(shape.dataset.index);
      shape.classList.toggle("later", start > now);
      shape.classList.toggle("now", start <= now && now < end);
    }
  });
}
