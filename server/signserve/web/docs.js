// The API's reference, drawn from its OpenAPI file, with a form to try each route.

import { ServerError } from "./client.js";
import { $, button, element, save } from "./dom.js";
import { SERVER, api, signedIn } from "./server.js";

for (const sample of document.querySelectorAll(".sample")) sample.textContent = sample.textContent.replaceAll("SERVER/", SERVER);

const { paths, components } = await api("GET", "openapi.json");

/** A schema as a sketch of its JSON, with types for values. */
function sketch(schema) {
  if (schema.$ref) return sketch(components.schemas[schema.$ref.split("/").pop()]);
  if (schema.anyOf) return schema.anyOf.map(sketch).join(" | ");
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.items) return [sketch(schema.items)];
  if (!schema.properties) return schema.type ?? "any";
  return Object.fromEntries(Object.entries(schema.properties).map(([name, part]) => [name, sketch(part)]));
}

function field(name, input, about) {
  return element("label", {}, element("code", {}, name), input, element("span", { className: "small" }, about));
}

/** For an option that is repeated: a box for each value. */
function listField(name, about) {
  const box = () => element("input", { name, ariaLabel: name });
  const more = button("Add another", () => more.insertAdjacentElement("beforebegin", box()).focus(), { type: "button", className: "quiet", ariaLabel: `Add another of ${name}` });
  return element("div", { className: "field" }, element("code", {}, name), element("div", { className: "list" }, box(), more), element("span", { className: "small" }, about));
}

function bodyOf(values) {
  if (!values.has("grammar")) return values.get("file") ?? values.get("json");
  const body = new FormData();
  for (const name of ["grammar", "file"]) body.append(name, values.get(name));
  return body;
}

async function send(method, path, parameters, form, token) {
  const values = new FormData(form);
  const url = new URL(path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values.get(name))), SERVER);
  for (const { name, in: place } of parameters) {
    for (const value of place === "query" ? values.getAll(name).filter(Boolean) : []) url.searchParams.append(name, value);
  }
  const headers = values.has("json") ? { "Content-Type": "application/json" } : {};
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(url, { method, headers, body: bodyOf(values) });
  if (response.status === 401) throw new ServerError((await response.json()).error.code, "Sign in first.");
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("zip")) save(await response.blob(), `${values.get("name")}.zip`);
  const text = type === "application/json" ? JSON.stringify(await response.json(), null, 2) : type.includes("zip") ? "" : await response.text();
  return `${response.status} ${response.statusText}\n${text}`;
}

function route(method, path, { description = "", parameters = [], requestBody, responses }) {
  const fields = parameters.map(({ name, required, schema, description: about = "" }) => {
    if ([schema, ...(schema.anyOf ?? [])].some(({ items }) => items)) return listField(name, about);
    const input = element("input", { name, required, placeholder: schema.default ?? "" });
    return field(name, input, `${sketch(schema)}. ${about}`);
  });
  if (requestBody?.content["application/json"]) {
    const shape = JSON.stringify(sketch(requestBody.content["application/json"].schema));
    fields.push(field("body", element("input", { name: "json", required: true, value: "{}" }), shape));
  } else if (requestBody) {
    fields.push(field("file", element("input", { name: "file", type: "file", required: true }), "A multipart field, or the raw body."));
    if (requestBody.content["multipart/form-data"]?.schema.properties.grammar) {
      fields.push(field("grammar", element("input", { name: "grammar", required: true, value: '{"phrases": ["want (water|coffee)"]}' }), "A multipart field."));
    }
  }
  const answer = sketch(Object.values(responses)[0].content?.["application/json"]?.schema ?? {});
  const output = element("pre", { tabIndex: 0 }, answer === "any" ? "" : JSON.stringify(answer, null, 2));
  const form = element("form", {}, element("p", {}, description), ...fields, element("button", { className: "primary" }, "Send"), output);
  form.onsubmit = async (event) => {
    event.preventDefault();
    output.textContent = await signedIn((token) => send(method, path, parameters, form, token)).catch((error) => error.message);
  };
  return element("details", {}, element("summary", {}, element("b", {}, method), path), form);
}

for (const [path, methods] of Object.entries(paths)) {
  for (const [method, operation] of Object.entries(methods)) $("routes").append(route(method.toUpperCase(), path, operation));
}
api("GET", "models"); // asks for the key, if the server wants one
