// Each request matches a few seconds' worth of questions, and its page asks for the next.
document.getElementById("prepare").submit();
