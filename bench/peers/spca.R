# Runs elasticnet's spca on the matrix in a folder, once for each tolerance read from stdin.
suppressMessages(library(elasticnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
read <- function(name) readBin(name, "double", file.size(name))
X <- matrix(read("X"), ncol = as.integer(arguments[2]), byrow = TRUE)
l1 <- read("l1")

input <- file("stdin", "r")
cat("ready\n")
while (length(line <- readLines(input, 1))) {
  start <- Sys.time()
  invisible(capture.output(
    fit <- spca(X, length(l1), l1, arguments[3], "penalty", lambda = read("l2"),
                max.iter = 1000, eps.conv = as.numeric(line))))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.vector(fit$loadings), "loadings")
  cat(seconds, "\n")
  flush(stdout())
}
