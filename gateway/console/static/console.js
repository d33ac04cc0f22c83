// Every page works without this.
document.querySelector("[data-all]")?.addEventListener("change", (event) => {
  for (const box of event.target.form.querySelectorAll("[name=number]")) {
    box.checked = event.target.checked;
  }
});
