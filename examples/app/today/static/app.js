// Sends a change to the server, and redraws the parts of the page that are marked `data-live`.
async function post(path, fields = {}) {
  const response = await fetch(path, { method: "POST", body: new URLSearchParams(fields) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    part.innerHTML = fresh.getElementById(part.id).innerHTML;
  }
}

document.querySelector("#new-task").addEventListener("submit", (event) => {
  event.preventDefault();
  post("/add", new FormData(event.target));
  event.target.reset();
});

document.querySelector("#tasks").addEventListener("change", (event) => {
  post("/toggle", { id: event.target.value });
});
