# Runs glmnet on the job in a folder, once for each tolerance read from stdin.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
loss <- arguments[2]
l1_ratio <- as.numeric(arguments[3])
read <- function(name, type = "double") readBin(name, type, file.size(name))
outputs <- as.integer(arguments[4])  # above 1 for the multi-task penalty
y <- read("y")
if (loss == "squared" && outputs > 1) y <- matrix(y, ncol = outputs)
alphas <- read("alphas")
X <- if (file.exists("indptr")) {
  starts <- read("indptr", "integer")
  sparseMatrix(i = read("indices", "integer"), p = starts, x = read("values"), index1 = FALSE,
               dims = c(NROW(y), length(starts) - 1))
} else {
  matrix(read("values"), nrow = NROW(y))
}
family <- switch(loss, squared = if (outputs > 1) "mgaussian" else "gaussian", logistic = "binomial", loss)
if (loss == "multinomial") y <- factor(y)
glmnet.control(fdev = 0, devmax = 1)

input <- file("stdin", "r")
cat("ready\n")
while (length(line <- readLines(input, 1))) {
  start <- Sys.time()
  fit <- suppressWarnings(glmnet(X, y, family, alpha = l1_ratio, lambda = alphas,
                                 type.multinomial = if (outputs > 1) "grouped" else "ungrouped",
                                 standardize = FALSE, thresh = as.numeric(line), maxit = 1e7))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  coefs <- if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta
  writeBin(as.vector(as.matrix(coefs)), "coefs")
  writeBin(as.vector(fit$a0), "intercepts")
  cat(seconds, "\n")
  flush(stdout())
}
