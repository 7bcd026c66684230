// TEMPORARY
#pragma once
#include <cstdlib>
#include <cstdio>
#include <map>
#include <string>
#define TUNE(name, value) ([] { static const double v = std::getenv(name) ? std::atof(std::getenv(name)) : (value); return v; }())
struct Stats { std::map<std::string,double> m; bool on = std::getenv("STATS"); void dump(){ if(!on) return; for (auto& [k,v]: m) std::fprintf(stderr, "%s=%g ", k.c_str(), v); std::fprintf(stderr,"\n"); m.clear(); } };
inline Stats stats;
#define STAT(name, v) (stats.on ? (void)(stats.m[name] += (v)) : (void)0)
