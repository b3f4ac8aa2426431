# Nagin's model in flexmix: polynomial curves, one sigma a score, the best of many starts.
# Usage: Rscript flexmix.R visits.csv groups degree starts assignments.csv
# The columns of visits.csv are the person, the time and one or more scores.
# Prints the log-likelihood, and the CPU seconds of the fit alone.
suppressPackageStartupMessages(library(flexmix))

arguments <- commandArgs(trailingOnly = TRUE)
groups <- as.integer(arguments[2])
degree <- as.integer(arguments[3])
starts <- as.integer(arguments[4])

visits <- read.csv(arguments[1], colClasses = "character", na.strings = c("", "NA", "n/a"))
scores <- paste0("score", seq_len(ncol(visits) - 2))
visits <- na.omit(data.frame(factor(visits[[1]]), lapply(visits[-1], as.numeric)))
names(visits) <- c("id", "time", scores)
models <- lapply(paste(scores, "~ ."), function(each) FLXMRglmfix(as.formula(each), varFix = TRUE))

set.seed(0)
spent <- system.time(
  fit <- stepFlexmix(
    ~ poly(time, degree) | id,
    data = visits, k = groups, nrep = starts, verbose = FALSE,
    model = models,
    control = list(minprior = 0)  # by default, flexmix drops groups under 5%
  )
)

place <- rank(tapply(visits$score1, factor(clusters(fit), seq_len(groups)), mean))
first <- !duplicated(visits$id)
assignments <- data.frame(participant_id = visits$id[first], group = place[clusters(fit)[first]])
write.csv(assignments, arguments[5], row.names = FALSE)
cat(sprintf("%.6f %.3f\n", logLik(fit), spent[["user.self"]] + spent[["sys.self"]]))
