// A frame is [x, theta, return so far]. The pole is 1 long, and 0 is upright.
const scenes = [...document.querySelectorAll(".scene")].map((figure) => ({
  figure,
  frames: figure.dataset.frames.split(" ").map((frame) => frame.split(",").map(Number)),
}));

function draw({ figure, frames }, step) {
  const past = frames.slice(0, step + 1);
  const [x, theta, earned] = past.at(-1);
  const set = (part, name, value) => figure.querySelector(part).setAttribute(name, value);
  const pan = Math.max(-1.5, Math.min(x, 1.5)) - x; // keeps a runaway cart in view
  set(".world", "transform", `translate(${pan})`);
  set(".body", "transform", `translate(${x})`);
  set(".pole", "transform", `rotate(${(theta * 180) / Math.PI})`);
  set(".trail", "points", past.map(([x, theta]) => [x + Math.sin(theta), -Math.cos(theta)]).join(" "));
  const ended = step >= frames.length ? `, ended at step ${frames.length - 1}` : "";
  figure.querySelector("output").value = `return ${earned.toFixed(1).replace("-", "−")}${ended}`;
}

if (scenes.length > 0) {
  const [scrubber, play, clock] = ["scrubber", "play", "clock"].map((id) => document.getElementById(id));
  const period = Number(scenes[0].figure.dataset.period);
  const last = Math.max(...scenes.map((scene) => scene.frames.length - 1));
  let timer = null;

  const show = (step) => {
    scrubber.value = step;
    clock.value = `step ${step}, ${(step * period).toFixed(2)} s`;
    scenes.forEach((scene) => draw(scene, step));
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  };
  const advance = () => (scrubber.valueAsNumber < last ? show(scrubber.valueAsNumber + 1) : pause());

  scrubber.addEventListener("input", () => {
    pause();
    show(scrubber.valueAsNumber);
  });
  play.addEventListener("click", () => {
    if (timer !== null) return pause();
    if (scrubber.valueAsNumber === last) show(0);
    timer = setInterval(advance, 1000 * period);
    play.textContent = "Pause";
  });
  scrubber.max = last;
  show(last);
  addEventListener("pageshow", () => show(scrubber.valueAsNumber)); // Back may restore the slider
}
