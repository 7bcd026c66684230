# Runs softImpute on the ratings in a folder, once for each threshold read from stdin.
suppressMessages(library(softImpute))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
read <- function(name) readBin(name, "double", file.size(name))
X <- Incomplete(read("rows") + 1, read("columns") + 1, read("values"))

input <- file("stdin", "r")
cat("ready\n")
while (length(line <- readLines(input, 1))) {
  set.seed(0)
  start <- Sys.time()
  fit <- suppressWarnings(softImpute(X, rank.max = as.integer(arguments[3]), type = "als",
                                     lambda = as.numeric(arguments[2]),
                                     thresh = as.numeric(line), maxit = 1e5))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  for (part in c("u", "d", "v")) writeBin(as.vector(fit[[part]]), part)
  cat(seconds, "\n")
  flush(stdout())
}
