
// The page asks for the whole view twice a second, so it keeps nothing that could
// grow or go out of step, and a restart needs no care.

const byId = (id) => document.getElementById(id);
let [group, layout, listed, heard] = [];

function showStatus({ Tone, Headline, Reasons }, stale) {
  byId("status").className = `verdict ${Tone}`;
  byId("status").replaceChildren(element("h2", "", Headline), ...(Reasons ?? []).map((text) => element("p", "", text)));
  document.body.classList.toggle("stale", stale);
}

function showCharts(spec) {
  const labels = JSON.stringify(spec.charts.map((chart) => [chart.x, chart.y]));
  if (labels !== layout) {
    group?.destroy();
    const figures = spec.charts.map((chart) => element("figure", "", element("figcaption", "", element("b", "", chart.y)), element("p", "", chart.x)));
    byId("timeline").replaceChildren(element("div", "charts", ...figures));
    [group, layout] = [new Group(byId("timeline").firstChild), labels];
  }
  group.update(spec);
}

function show(view) {
  showStatus(view.Status, view.Stale);
  byId("figures").replaceChildren(...view.Figures.map((f) => element("div", "", element("dt", "", f.Label), element("dd", "", f.Value))));
  byId("forecasts").hidden = !view.Scores;
  byId("scores").replaceChildren(...(view.Scores ?? []).map((row, i) => element("tr", "", ...row.map((cell) => element(i ? "td" : "th", "", cell)))));
  const events = JSON.stringify(view.Events);
  if (events !== listed) {
    byId("events").replaceChildren(...view.Events.map((e) => element("li", e.Tone, element("small", "", e.Where), e.Text)).reverse());
    listed = events;
  }
  if (view.Timeline) showCharts(view.Timeline);
}

async function poll() {
  let view;
  try {
    const reply = await fetch(new URL("view", location.origin + location.pathname), { signal: AbortSignal.timeout(3000) });
    if (!reply.ok) throw new Error(await reply.text());
    [view, heard] = [await reply.json(), new Date()];
  } catch (error) {
    const since = heard ? `What is below is from ${heard.toLocaleTimeString()}. ` : "";
    showStatus({ Tone: "poor", Headline: "Stale: wary does not answer.", Reasons: [`${since}This page goes on trying (${error.message}).`] }, true);
  }
  setTimeout(poll, 400);
  if (view) show(view);
}

poll();
