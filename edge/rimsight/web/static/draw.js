// Drawing regions with a finger or a mouse. Every shape is a polygon in the frame's own pixels.
"use strict";

const MOST_CORNERS = 100;
const form = document.getElementById("regions");
if (form) startDrawing(document.getElementById("canvas"), JSON.parse(form.elements.drawing.value));

function outline(shape, trail) {
  const [[x0, y0], [x1, y1]] = [trail[0], trail.at(-1)];
  if (shape === "box") return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
  if (shape === "free") return trail.filter((_, index) => index % Math.ceil(trail.length / MOST_CORNERS) === 0);
  return Array.from({ length: 64 }, (_, index) => {
    const angle = (index * Math.PI) / 32;
    return [(x0 + x1 + (x1 - x0) * Math.cos(angle)) / 2, (y0 + y1 + (y1 - y0) * Math.sin(angle)) / 2].map(Math.round);
  });
}

function polygon(corners, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
  for (const [name, value] of Object.entries({ points: corners.join(" "), ...attributes })) element.setAttribute(name, value);
  return element;
}

function startDrawing(canvas, drawing) {
  let shapes = ["roi", "ignore"].flatMap((kind) => drawing[kind].map((corners) => ({ kind, corners })));
  let trail = null;
  const ofKind = (kind) => shapes.filter((shape) => shape.kind === kind).map((shape) => shape.corners);

  function show() {
    const [roi, ignore] = [ofKind("roi"), ofKind("ignore")];
    const whole = outline("box", [[0, 0], [drawing.width, drawing.height]]);
    document.getElementById("cuts").replaceChildren(
      ...(roi.length ? roi : [whole]).map((corners) => polygon(corners, { fill: "black" })),
      ...ignore.map((corners) => polygon(corners, { fill: "white" })),
    );
    document.getElementById("shade").setAttribute("visibility", "visible");
    document.getElementById("shapes").replaceChildren(...shapes.map(({ kind, corners }) => polygon(corners, { class: kind })));
    form.elements.drawing.value = JSON.stringify({ ...drawing, roi, ignore });
  }

  function place(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
    const within = (value, size) => Math.round(Math.min(Math.max(value, 0), size));
    return [within(x, drawing.width), within(y, drawing.height)];
  }

  function finish() {
    if (!trail) return;
    trail = null;
    const { corners } = shapes.at(-1);
    const span = (axis) => Math.max(...corners.map((c) => c[axis])) - Math.min(...corners.map((c) => c[axis]));
    // A stray tap must not shrink what is inspected to a dot.
    if (corners.length < 3 || Math.min(span(0), span(1)) * canvas.getScreenCTM().a < 12) shapes.pop();
    show();
  }

  show();
  if (form.querySelector("fieldset").disabled) return;
  canvas.classList.add("drawable");
  canvas.addEventListener("pointerdown", (event) => {
    if (trail || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    trail = [place(event)];
    shapes.push({ kind: form.elements.kind.value, corners: [] });
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!trail || !event.isPrimary) return;
    trail.push(place(event));
    shapes.at(-1).corners = outline(form.elements.shape.value, trail);
    show();
  });
  canvas.addEventListener("pointerup", finish);
  canvas.addEventListener("pointercancel", finish);
  for (const [id, kept] of [["undo", -1], ["clear", 0]]) {
    document.getElementById(id).addEventListener("click", () => {
      shapes = shapes.slice(0, kept);
      show();
    });
  }
}
