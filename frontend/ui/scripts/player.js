// The page's replay controls: a button, a slider, a clock and a choice of speed.

/** `draw` gets the time in milliseconds. The arrow keys go from one of `starts` to the next. */
export function startPlayer(total, starts, draw) {
  const [button, slider, clock, speed] = ["play", "time", "clock", "speed"].map((id) => document.getElementById(id));
  const seconds = (ms) => (ms / 1000).toFixed(1);
  let now = total;
  let frame = null;

  function show() {
    slider.value = now;
    slider.ariaValueText = clock.textContent = `${seconds(now)} of ${seconds(total)} s`;
    draw(now);
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = null;
    button.textContent = "Play";
  }

  function play(last = performance.now()) {
    frame = requestAnimationFrame((at) => {
      now = Math.min(total, now + Math.max(0, at - last) * speed.value);
      show();
      if (now < total) play(at);
      else pause();
    });
  }

  function toggle() {
    if (frame !== null) return pause();
    if (now >= total) now = 0;
    button.textContent = "Pause";
    play();
  }

  slider.max = total;
  slider.addEventListener("input", () => {
    now = Number(slider.value);
    show();
  });
  // One millisecond a press would be useless.
  slider.addEventListener("keydown", (event) => {
    if (event.key === "ArrowRight") now = starts.find((start) => start > now) ?? total;
    else if (event.key === "ArrowLeft") now = starts.findLast((start) => start < now) ?? 0;
    else return;
    event.preventDefault();
    show();
  });
  button.addEventListener("click", toggle);
  show();
  return { show, toggle };
}
