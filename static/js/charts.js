// ECharts is large, so it is fetched only when a page has a chart.

let library;

function loadLibrary() {
  library ??= new Promise((onload) => {
    const src = new URL("../vendor/echarts/echarts.common.min.js", import.meta.url);
    document.head.append(Object.assign(document.createElement("script"), { src, onload }));
  });
  return library;
}

export async function drawCharts() {
  for (const element of document.querySelectorAll("[data-chart]")) {
    await loadLibrary();
    if (element.isConnected && !echarts.getInstanceByDom(element)) draw(element);
  }
}

function draw(element) {
  const data = JSON.parse(element.dataset.chart);
  const chart = echarts.init(element, null, { renderer: "svg" });
  const paint = () => chart.setOption(data.kind ? artifactOption(data) : trendOption(data, element.dataset));
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  paint();
  // Lets the print style sheet scale the drawing to the paper.
  const fitPaper = () => {
    element.querySelector("svg")?.setAttribute("viewBox", `0 0 ${chart.getWidth()} ${chart.getHeight()}`);
  };
  addEventListener("beforeprint", fitPaper);
  scheme.addEventListener("change", paint);
  const observer = new ResizeObserver(() => {
    if (matchMedia("print").matches) return;
    element.querySelector("svg")?.removeAttribute("viewBox");
    if (element.isConnected) return chart.resize();
    observer.disconnect();
    removeEventListener("beforeprint", fitPaper);
    scheme.removeEventListener("change", paint);
    chart.dispose();
  });
  observer.observe(element);
}

// A variable holds light-dark(), which only a real element resolves.
function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

// Times are cut from the server's text, so that they stay in its zone and not the browser's.
function timeLabels(points) {
  const seconds = (Date.parse(points[0].until) - Date.parse(points[0].at)) / 1000;
  const oneDay = points[0].at.slice(0, 10) === points.at(-1).at.slice(0, 10);
  const [from, to] = seconds >= 86400 ? [0, 10] : [oneDay ? 11 : 5, seconds < 60 ? 19 : 16];
  return points.map((point) => point.at.slice(from, to).replace("T", " "));
}

// Numbered as in the list under the chart. An episode is also shaded.
function shiftMarks(points, shifts) {
  const bucket = (time) => points.findLastIndex((point) => Date.parse(point.at) <= Date.parse(time));
  return {
    markLine: {
      silent: true,
      symbol: "none",
      lineStyle: { color: colour("bad") },
      label: { color: colour("bad"), fontWeight: 600, formatter: "{b}" },
      data: shifts.map((shift, index) => ({ name: `${index + 1}`, xAxis: bucket(shift.at), lineStyle: { type: shift.gradual ? "dashed" : "solid" } })),
    },
    markArea: {
      silent: true,
      itemStyle: { color: colour("bad"), opacity: 0.1 },
      data: shifts
        .filter((shift) => shift.until)
        .map((shift) => [{ xAxis: bucket(shift.at) }, { xAxis: bucket(shift.until) }]),
    },
  };
}

function trendOption(points, names) {
  const text = { color: colour("muted") };
  const percent = (rate) => (rate == null ? "—" : `${(rate * 100).toFixed(1)}%`);
  const milliseconds = (value) => (value == null ? "—" : `${Math.round(value)} ms`);
  const line = (name, pick, hue, type, yAxisIndex = 0) => ({
    name,
    type: "line",
    data: points.map(pick),
    yAxisIndex,
    color: colour(hue),
    symbolSize: 4,
    showAllSymbol: true,
    lineStyle: { type, width: type === "solid" ? 2.2 : 1.4 },
  });
  const timed = points.some((point) => point.latency_ms.p95 != null);
  const labels = timeLabels(points);
  return {
    animation: false,
    grid: { left: 56, right: timed ? 72 : 24, top: 56, bottom: 32 },
    legend: { top: 10, textStyle: text },
    tooltip: {
      trigger: "axis",
      // The HTML tooltip needs inline styles, which the security policy forbids.
      renderMode: "richText",
      formatter: ([{ dataIndex }]) => {
        const point = points[dataIndex];
        return [
          labels[dataIndex],
          `${names.runs} ${point.runs}`,
          `${names.passRate} ${percent(point.pass_rate)}`,
          ...(point.scored < point.runs ? [`${names.scored} ${point.scored} / ${point.runs}`] : []),
          `${names.availability} ${percent(point.availability)}`,
          `${names.latency} ${milliseconds(point.latency_ms.p95)}`,
        ].join("\n");
      },
    },
    xAxis: { type: "category", data: labels, axisLabel: text, axisLine: { lineStyle: { color: colour("line") } } },
    yAxis: [
      {
        min: 0,
        max: 1,
        axisLabel: { ...text, formatter: (rate) => `${Math.round(rate * 100)}%` },
        splitLine: { lineStyle: { color: colour("line") } },
      },
      { show: timed, axisLabel: { ...text, formatter: milliseconds }, splitLine: { show: false } },
    ],
    series: [
      {
        ...line(names.passRate, (point) => point.pass_rate, "accent", "solid"),
        ...shiftMarks(points, JSON.parse(names.shifts)),
      },
      line(names.availability, (point) => point.availability, "good", "dashed"),
      ...(points.some((point) => point.scored < 0.9 * point.runs)
        ? [line(names.scored, (point) => (point.runs ? point.scored / point.runs : null), "muted", "dashed")]
        : []),
      ...(timed ? [line(names.latency, (point) => point.latency_ms.p95, "warn", "dotted", 1)] : []),
    ],
  };
}

// A chart of the workspace. Its data holds names and numbers, and never an option.
function artifactOption({ kind, categories, series, percent, axes }) {
  const text = { color: colour("muted") };
  const lines = { lineStyle: { color: colour("line") } };
  const shown = (value) => (percent && value != null ? `${Number((value * 100).toFixed(1))}%` : `${value ?? "—"}`);
  const type = { trend: "line", scatter: "scatter" }[kind] ?? "bar";
  const across = { axisLabel: { ...text, hideOverlap: true }, axisLine: lines };
  const along = { axisLabel: { ...text, formatter: shown }, splitLine: lines, name: axes[1] };
  const named = { ...across, type: "category", data: categories };
  // Down the side, every bar has room for its name.
  const sideways = kind === "bars" && categories.some((name) => isNaN(name));
  const sideLabel = { ...text, width: 180, overflow: "truncate", interval: categories?.length > 20 ? "auto" : 0 };
  const xAxis = categories ? named : { ...across, splitLine: lines, name: axes[0], nameLocation: "middle", nameGap: 24 };
  return {
    animation: false,
    color: [...["accent", "warn", "good", "bad"].map(colour), "#8f6bd9", "#22a3b8", "#d65fa6", colour("muted")],
    grid: { left: 8, right: 24, top: series.length > 1 ? 40 : 28, bottom: 24, containLabel: true },
    legend: { show: series.length > 1, type: "scroll", top: 0, textStyle: text },
    tooltip: { trigger: categories ? "axis" : "item", renderMode: "richText", valueFormatter: shown },
    xAxis: sideways ? { ...along, type: "value" } : xAxis,
    yAxis: sideways ? { ...named, inverse: true, axisLabel: sideLabel } : along,
    series: series.map(({ name, data }) => ({ name, data, type, barMaxWidth: 36, symbolSize: 6 })),
  };
}
