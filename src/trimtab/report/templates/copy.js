// The button's handler. navigator.clipboard is missing where a CI server shows the page over plain HTTP.
const text = document.getElementById("markdown");
text.closest("details").open = true;
text.select();
this.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
