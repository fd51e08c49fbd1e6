// Forms whose values live in the address. What is wrong with a value is said at its field, whether
// it was typed, came in a link or was refused by the daemon.

import { orError, Refusal } from "./api.js";
import { h, targetOf } from "./dom.js";
import { amend } from "./route.js";

/** @import { Query } from "./api.js" */

/**
 * @typedef {object} Field
 * @property {string} name In the address.
 * @property {string} label
 * @property {string} [key] In the API, if that is not `name`.
 * @property {(text: string) => unknown} [read] Throws what is wrong, as readers.js does.
 * @property {boolean} [isRequired]
 * @property {string} [example]
 * @property {string} [type] Of the input.
 * @property {Record<string, string>} [choices] Makes it a menu of these values and texts.
 *
 * @typedef {Record<string, unknown>} Values By the API's keys.
 * @typedef {Record<string, string>} Problems By the fields' names.
 *
 * @typedef {object} Form
 * @property {Field[]} fields
 * @property {string} button
 * @property {string} [style]
 * @property {(values: Values) => Problems} [check] Of values that are each sound alone.
 * @property {(texts: Query) => void} [submit] By default, puts them in the address.
 */

/** @type {(form: Form, texts: Query) => {values: Values, problems: Problems}} */
function read({ fields, check }, texts) {
  /** @type {Values} */
  const values = {};
  /** @type {Problems} */
  const problems = {};
  for (const { name, label, key = name, read = String, isRequired, choices } of fields) {
    const text = texts[name];
    try {
      if (!text && isRequired) throw new Error("is needed");
      if (text && choices && !Object.hasOwn(choices, text)) throw new Error(`has no “${text}”`);
      if (text) values[key] = read(text);
    } catch (error) {
      problems[name] = `${label} ${/** @type {Error} */ (error).message}.`;
    }
  }
  return { values, problems: isEmpty(problems) ? (check?.(values) ?? {}) : problems };
}

const isEmpty = (/** @type {object} */ object) => Object.keys(object).length === 0;

/**
 * Asks the daemon, if the address fills the form in soundly.
 * @template Answer
 * @param {Form} form
 * @param {Query} query
 * @param {(values: Values) => Promise<Answer>} ask
 * @returns {Promise<{answer?: Answer | Error, problems: Problems}>}
 */
export async function submitted(form, query, ask) {
  if (!form.fields.some(({ name, choices }) => query[name] && !choices)) return { problems: {} };
  const { values, problems } = read(form, query);
  if (!isEmpty(problems)) return { problems };
  const answer = await orError(ask(values));
  // An item of a list is named as in candidates[2].
  const refused = answer instanceof Refusal ? answer.field.split("[")[0] : null;
  const field = form.fields.find(({ name, key = name }) => key === refused);
  return field && answer instanceof Error
    ? { problems: { [field.name]: `${field.label}: ${answer.message}` } }
    : { answer, problems };
}

/** @type {(control: Element, problem?: string) => void} */
function showProblem(control, problem = "") {
  control.ariaInvalid = problem ? "true" : null;
  control.closest(".field")?.querySelector(".problem")?.replaceChildren(problem);
}

/** @type {(choices: [value: string, text: string][], chosen?: string) => HTMLElement[]} */
export const optionsOf = (choices, chosen) =>
  choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));

/** @type {(field: Field, text?: string, problem?: string) => HTMLElement} */
function drawField({ name, label, example, type, choices }, text, problem) {
  const shared = {
    name,
    id: name,
    "aria-describedby": `${name}-problem`,
    oninput: (/** @type {Event} */ event) => showProblem(targetOf(event)),
  };
  const control = choices
    ? h("select", shared, optionsOf(Object.entries(choices), text))
    : h("input", { ...shared, type, value: text, placeholder: example, size: 12 });
  const element = h(
    "div",
    { class: "field" },
    h("label", {}, h("span", {}, label), control),
    h("p", { class: "problem", id: `${name}-problem`, role: "alert" }),
  );
  showProblem(control, problem);
  return element;
}

/** @type {(form: Form, texts: Query, problems?: Problems) => HTMLElement} */
export function drawForm(form, texts, problems = {}) {
  const { fields, button, style = "card fields", submit = amend } = form;
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const controls = [
      ...targetOf(event).querySelectorAll("input"),
      ...targetOf(event).querySelectorAll("select"),
    ];
    const typed = Object.fromEntries(controls.map(({ name, value }) => [name, value.trim()]));
    const found = read(form, typed).problems;
    const wrong = controls.find(({ name }) => found[name]);
    if (!wrong) return submit(typed);
    for (const control of controls) showProblem(control, found[control.name]);
    wrong.focus();
  };
  return h(
    "form",
    { class: style, novalidate: true, "data-key": button, onsubmit },
    fields.map((field) => drawField(field, texts[field.name], problems[field.name])),
    h("button", { class: style.includes("fields") && "primary" }, button),
  );
}
